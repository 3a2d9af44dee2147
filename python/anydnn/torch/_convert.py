"""Swaps the modules of a model for subclasses that run on anyDNN."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from .. import _normalization
from .. import _products as arrays
from .._launch import PackedWeights, pack
from ._normalization import as_f32, batch_norm, group_norm, layer_norm, rms_norm
from ._operators import needs_no_operator
from ._products import convolution, linear


class Report(NamedTuple):
    """The names of the modules that were swapped, and of the innermost ones that were left, each with its reason."""

    converted: list[str]
    left: dict[str, str]


def _versions(tensors: tuple[Tensor | None, ...]) -> tuple[int, ...]:
    versions: tuple[int, ...] = ()
    for tensor in tensors:
        if tensor is not None:
            versions += tensor.data_ptr(), 0 if tensor.is_inference() else tensor._version
    return versions


class _Packing(nn.Module):
    """In evaluation mode it keeps a copy of its tensors in the form that its kernel wants.

    It renews that copy whenever they may have changed.
    """

    packed: Any = None
    packed_versions: tuple[int, ...] = ()

    def originals(self) -> tuple[Any, ...]:
        return (self.weight,)

    def make_packed(self) -> Any:
        raise NotImplementedError

    def current_packed(self, input: Tensor) -> Any:
        # A compiled graph cannot tell when a tensor changes, and a gradient needs the tensor itself.
        if self.training or torch.is_grad_enabled() or torch.compiler.is_compiling():
            return None
        # Nor can a captured graph, which would also outlive the copy.
        if input.is_cuda and torch.cuda.is_current_stream_capturing():
            return None
        if self.packed is None or self.packed_versions != _versions(self.originals()):
            self.repack()
        return self.packed

    def repack(self) -> None:
        self.packed = None
        if not self.training and not _obstacle_in_weight(self):
            self.packed, self.packed_versions = self.make_packed(), _versions(self.originals())

    def train(self, mode: bool = True) -> Self:
        self.packed = None
        return super().train(mode)


class _Convolution(_Packing, nn.modules.conv._ConvNd):
    def make_packed(self) -> PackedWeights:
        extents = [step * taps + 32 for step, taps in zip(self.dilation, self.kernel_size, strict=True)]
        image = self.weight.new_empty(1, *extents, self.in_channels).movedim(-1, 1)
        return pack(arrays.convolution, image, self.weight, None, self.stride, self.padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        padding: Any = self.padding
        return convolution(
            input,
            self.weight,
            self.bias,
            self.stride,
            padding,
            self.dilation,
            self.groups,
            packed=self.current_packed(input),
        )


class Conv1d(_Convolution, nn.Conv1d):
    pass


class Conv2d(_Convolution, nn.Conv2d):
    pass


class Conv3d(_Convolution, nn.Conv3d):
    pass


class Linear(_Packing, nn.Linear):
    def make_packed(self) -> PackedWeights:
        return pack(arrays.linear, self.weight.new_empty(64, self.in_features), self.weight)

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias, packed=self.current_packed(input))


def _check_channels(input: Tensor, channels: int) -> None:
    if input.shape[-1] != channels:
        raise ValueError(f"input has the shape {tuple(input.shape)}; its last size must be {channels}")


class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        _check_channels(input, self.normalized_shape[0])
        return layer_norm(input, self.weight, self.bias, self.eps)


class RMSNorm(nn.RMSNorm):
    def forward(self, x: Tensor) -> Tensor:
        _check_channels(x, self.normalized_shape[0])
        return rms_norm(x, self.weight, self.eps)


class GroupNorm(nn.GroupNorm):
    def forward(self, input: Tensor) -> Tensor:
        return group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class _BatchNorm(_Packing, nn.modules.batchnorm._BatchNorm):
    def originals(self) -> tuple[Any, ...]:
        return self.running_mean, self.running_var, self.weight, self.bias

    def make_packed(self) -> list[Tensor | None]:
        with torch.no_grad():
            return as_f32(*self.originals())

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        if needs_no_operator(input) and (packed := self.current_packed(input)) and packed[0] is not None:
            result: Tensor = _normalization.batch_norm(input, packed[0], packed[1], packed[2], packed[3], self.eps)
            return result
        is_tracking = self.training and self.track_running_stats
        if is_tracking and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
        running = (self.running_mean, self.running_var) if is_tracking or not self.training else (None, None)
        training = self.training or self.running_mean is None
        return batch_norm(
            input, running[0], running[1], self.weight, self.bias, training, self.momentum or 0.0, self.eps
        )


class BatchNorm1d(_BatchNorm, nn.BatchNorm1d):
    pass


class BatchNorm2d(_BatchNorm, nn.BatchNorm2d):
    pass


class BatchNorm3d(_BatchNorm, nn.BatchNorm3d):
    pass


_SUBSTITUTES: dict[type[nn.Module], type[nn.Module]] = {
    getattr(nn, ours.__name__): ours
    for ours in (Conv1d, Conv2d, Conv3d, Linear, LayerNorm, RMSNorm, GroupNorm, BatchNorm1d, BatchNorm2d, BatchNorm3d)
}


# These subclasses are known to compute what their base does.
_EQUIVALENTS: dict[str, type[nn.Module]] = {"timm.layers.norm.LayerNorm": nn.LayerNorm}


def _kind(module: nn.Module) -> type[nn.Module]:
    return _EQUIVALENTS.get(f"{type(module).__module__}.{type(module).__name__}", type(module))


def _obstacle_in_weight(module: nn.Module) -> str:
    weight = getattr(module, "weight", None)
    if weight is None:
        return ""
    if weight.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        return f"its weight is {weight.dtype}"
    if type(weight) is not nn.Parameter or weight.layout != torch.strided or weight.numel() == 0:
        return "its weight is no plain parameter"
    return "" if weight.is_cpu or weight.is_cuda else f"its weight is on {weight.device}"


def _obstacle(module: nn.Module) -> str:
    """Returns why a module must stay as it is, or nothing. A subclass may compute anything, so it stays."""
    if _kind(module) not in _SUBSTITUTES:
        return f"there is no substitute for {type(module).__name__}"
    if getattr(module, "padding_mode", "zeros") != "zeros" or isinstance(getattr(module, "padding", 0), str):
        return "its padding is not a number of zeros"
    if len(getattr(module, "normalized_shape", ())) > 1:
        return "it normalizes more than the last axis"
    if getattr(module, "momentum", 0) is None:
        return "it keeps a cumulative average"
    return _obstacle_in_weight(module)


def convert(model: nn.Module) -> Report:
    """Makes the convolutions, linear layers and normalizations of a model run on anyDNN, in place.

    The parameters, hooks and state_dict stay the same. Modules in evaluation mode pack their weights.
    """
    report = Report([], {})
    for name, module in model.named_modules():
        if type(module) not in _SUBSTITUTES.values() and (obstacle := _obstacle(module)):
            if next(module.children(), None) is None or next(module.parameters(recurse=False), None) is not None:
                report.left[name] = obstacle
            continue
        module.__class__ = _SUBSTITUTES.get(_kind(module), type(module))
        if isinstance(module, _Packing):
            module.repack()
        report.converted.append(name)
    return report
