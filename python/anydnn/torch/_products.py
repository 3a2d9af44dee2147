"""Convolution and linear layers."""

from typing import Any

import torch
from torch import Tensor

from .. import _products
from .._arrays import empty, image_order
from .._launch import PackedWeights, launch
from .._shapes import Sizes, Window
from ._operators import autocast, needs_no_operator, operator


def _stored(weights: Tensor, packed: Tensor | None, layout: str) -> Any:
    return weights if packed is None else PackedWeights(packed, tuple(weights.shape), layout)


@operator
def _convolution(
    src: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
    packed: Tensor | None,
    layout: str,
) -> Tensor:
    result: Tensor = _products.convolution(
        src, _stored(weights, packed, layout), bias, stride, padding, dilation, groups
    )
    return result


@operator
def _convolution_backward(
    gradient: Tensor,
    src: Tensor,
    weights: Tensor,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
    needs: list[bool],
) -> tuple[Tensor, Tensor, Tensor]:
    options = Window.of(src.dim() - 2, stride, padding, dilation).options() | {"groups": groups}
    diff_src, diff_weights, diff_bias = (src.new_empty(0) for _ in range(3))
    if needs[0]:
        diff_src = empty(src, src.shape, image_order(src))
        launch("convolution_backward_data", options, {"diff_dst": gradient, "weights": weights}, {"diff_src": diff_src})
    if needs[1] or needs[2]:
        diff_weights = empty(weights, weights.shape, image_order(weights))
        diff_bias = weights.new_empty(weights.shape[0] if needs[2] else 0)
        outputs = {"diff_weights": diff_weights, "diff_bias": diff_bias if needs[2] else None}
        launch("convolution_backward_weights", options, {"src": src, "diff_dst": gradient}, outputs)
    return diff_src, diff_weights, diff_bias


@operator
def _linear(src: Tensor, weights: Tensor, bias: Tensor | None, packed: Tensor | None, layout: str) -> Tensor:
    result: Tensor = _products.linear(src, _stored(weights, packed, layout), bias)
    return result


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = inputs[3:-2]


def _convolution_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    needs = list(ctx.needs_input_grad[:3])
    gradients = _convolution_backward(gradient, *ctx.saved_tensors, *ctx.options, needs)
    return *(each if need else None for each, need in zip(gradients, needs, strict=True)), *[None] * 6


def _linear_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    src, weights = ctx.saved_tensors
    rows = src.shape[:-1].numel()
    flat = gradient.reshape(rows, weights.shape[0])
    return (
        _linear(gradient, weights.t(), None, None, "") if ctx.needs_input_grad[0] else None,
        _linear(flat.t(), src.reshape(rows, weights.shape[1]).t(), None, None, "") if ctx.needs_input_grad[1] else None,
        flat.sum(0) if ctx.needs_input_grad[2] else None,
        None,
        None,
    )


torch.library.register_autograd(_convolution, _convolution_gradients, setup_context=_save)
torch.library.register_autograd(_linear, _linear_gradients, setup_context=_save)


def _packing(packed: PackedWeights | None, weights: Tensor) -> tuple[Tensor | None, str]:
    return (packed.storage, packed.layout) if packed and packed.storage.dtype == weights.dtype else (None, "")


def convolution(
    src: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    packed: PackedWeights | None = None,
) -> Tensor:
    """Stands for conv1d, conv2d and conv3d of torch.nn.functional. `packed` is a copy of the weights by anydnn.pack."""
    result: Tensor
    is_batch = src.dim() == weights.dim()
    if is_batch and needs_no_operator(src):
        result = _products.convolution(src, packed or weights, bias, stride, padding, dilation, groups)
        return result
    src, weights, bias = autocast(src, weights, bias)
    window = [[sizes] if isinstance(sizes, int) else list(sizes) for sizes in (stride, padding, dilation)]
    result = _convolution(src if is_batch else src[None], weights, bias, *window, groups, *_packing(packed, weights))
    return result if is_batch else result[0]


def linear(src: Tensor, weights: Tensor, bias: Tensor | None = None, *, packed: PackedWeights | None = None) -> Tensor:
    """Stands for torch.nn.functional.linear. `packed` is a copy of the weights by anydnn.pack."""
    result: Tensor
    if needs_no_operator(src):
        result = _products.linear(src, packed or weights, bias)
    else:
        src, weights, bias = autocast(src, weights, bias)
        result = _linear(src, weights, bias, *_packing(packed, weights))
    return result
