"""The normalizations, which share one operator."""

from typing import Any

import torch
from torch import Tensor

from .. import _normalization as arrays
from .._arrays import empty, image_order
from .._launch import Options, launch
from ._operators import needs_no_operator, operator


@operator
def _normalization(
    kind: str,
    src: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    epsilon: float,
    groups: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the result, and the mean and the variance unless they are given."""
    shape = {"batch_norm": src.shape[1:2], "group_norm": (src.shape[0], groups)}.get(kind, src.shape[:-1])
    statistics = {name: empty(src, shape if variance is None else (0,), f32=True) for name in ("mean", "variance")}
    inputs = {"src": src, "scale": scale, "shift": shift, "mean": mean, "variance": variance}
    dst = arrays.normalize(kind, inputs, epsilon, groups=groups, statistics=statistics if variance is None else None)
    return dst, statistics["mean"], statistics["variance"]


@operator
def _normalization_backward(
    kind: str,
    gradient: Tensor,
    src: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    epsilon: float,
    groups: int,
    given_statistics: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    diff_src = empty(src, src.shape, image_order(src) if kind in ("batch_norm", "group_norm") else None)
    # An empty batch writes nothing, so these start as zeros.
    diff_scale, diff_shift = (src.new_zeros(0) if x is None else torch.zeros_like(x) for x in (scale, shift))
    options: Options = {"epsilon": epsilon, "channel_groups": groups, "given_statistics": given_statistics}
    inputs = {"src": src, "diff_dst": gradient, "scale": scale, "mean": mean, "variance": variance}
    outputs = {
        "diff_src": diff_src,
        "diff_scale": None if scale is None else diff_scale,
        "diff_shift": None if shift is None else diff_shift,
    }
    launch(kind, options, inputs, outputs)
    return diff_src, diff_scale, diff_shift


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor, Tensor]) -> None:
    ctx.kind, src, scale, shift, mean, variance, epsilon, groups = inputs
    ctx.save_for_backward(src, scale, shift, *(output[1:] if variance is None else (mean, variance)))
    ctx.options = epsilon, groups, variance is not None
    ctx.mark_non_differentiable(*output[1:])


def _gradients(ctx: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    gradients = _normalization_backward(ctx.kind, gradient, *ctx.saved_tensors, *ctx.options)
    return (
        None,
        *(each if need else None for each, need in zip(gradients, ctx.needs_input_grad[1:4], strict=True)),
        *[None] * 4,
    )


torch.library.register_autograd(_normalization, _gradients, setup_context=_save)


def as_f32(*parameters: Tensor | None) -> list[Tensor | None]:
    return [None if each is None else each.float().contiguous() for each in parameters]


def layer_norm(src: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5) -> Tensor:
    """Stands for torch.nn.functional.layer_norm along the last axis."""
    result: Tensor
    if needs_no_operator(src):
        result = arrays.layer_norm(src, weight, bias, eps)
    else:
        result = _normalization("layer_norm", src, weight, bias, None, None, eps, 1)[0]
    return result


def rms_norm(src: Tensor, weight: Tensor | None = None, eps: float | None = None) -> Tensor:
    """Stands for torch.nn.functional.rms_norm along the last axis."""
    eps = torch.finfo(torch.promote_types(src.dtype, torch.float32)).eps if eps is None else eps
    result: Tensor
    if needs_no_operator(src):
        result = arrays.rms_norm(src, weight, eps)
    else:
        result = _normalization("rms_norm", src, weight, None, None, None, eps, 1)[0]
    return result


def group_norm(
    src: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Stands for torch.nn.functional.group_norm."""
    scale, shift = as_f32(weight, bias)
    result: Tensor
    if needs_no_operator(src):
        result = arrays.group_norm(src, num_groups, scale, shift, eps)
    else:
        result = _normalization("group_norm", src, scale, shift, None, None, eps, num_groups)[0]
    return result


def batch_norm(
    src: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Stands for torch.nn.functional.batch_norm. In training it updates the running statistics."""
    if not training and (running_mean is None or running_var is None):
        raise ValueError("running_mean and running_var must be given unless training is true")
    count = src.numel() // max(src.shape[1], 1)
    if training and count == 1:
        raise ValueError(f"src has the shape {tuple(src.shape)}; training needs more than one value for each channel")
    given = [None, None] if training else as_f32(running_mean, running_var)
    result: Tensor
    result, mean, variance = _normalization("batch_norm", src, *as_f32(weight, bias), *given, eps, 1)
    if training and running_mean is not None and running_var is not None and count > 0:
        running_mean.lerp_(mean.to(running_mean.dtype), momentum)
        running_var.lerp_((variance * (count / (count - 1))).to(running_var.dtype), momentum)
    return result
