"""Convolution and the matrix products."""

from collections.abc import Sequence

from ._arrays import Array, image_order, shape_of
from ._launch import PackedWeights, PostOp, launch, result
from ._replay import replayed
from ._shapes import Sizes, Window, broadcast


@replayed
def convolution(
    src: Array,
    weights: Array | PackedWeights,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    post_ops: Sequence[PostOp] = (),
    tf32: bool = False,
    out: Array | None = None,
) -> Array:
    """Convolves src (N, C, ...) with weights (OC, C / groups, ...) in 1 to 3 dimensions, as PyTorch does."""
    shape = shape_of(src, "src", 3, 5)
    filters = shape_of(weights, "weights", len(shape), len(shape))
    if groups < 1 or filters[0] % groups != 0:
        raise ValueError(f"groups is {groups}; it must divide the {filters[0]} output channels of weights")
    window = Window.of(len(shape) - 2, stride, padding, dilation)
    order = image_order(src) if isinstance(weights, PackedWeights) else image_order(src, weights)
    dst = result(out, src, (shape[0], filters[0], *window.outputs(shape[2:], filters[2:])), order)
    options = window.options() | {"groups": groups, "tf32": tf32}
    launch("convolution", options, {"src": src, "weights": weights, "bias": bias}, {"dst": dst}, post_ops)
    return dst


@replayed
def linear(
    src: Array,
    weights: Array | PackedWeights,
    bias: Array | None = None,
    *,
    post_ops: Sequence[PostOp] = (),
    tf32: bool = False,
    out: Array | None = None,
) -> Array:
    """Returns src @ weights.T + bias, for src (..., inputs) and weights (outputs, inputs)."""
    dst = result(out, src, (*shape_of(src, "src", 1)[:-1], shape_of(weights, "weights", 2, 2)[0]))
    launch("linear", {"tf32": tf32}, {"src": src, "weights": weights, "bias": bias}, {"dst": dst}, post_ops)
    return dst


@replayed
def matmul(
    src: Array,
    weights: Array,
    bias: Array | None = None,
    *,
    post_ops: Sequence[PostOp] = (),
    tf32: bool = False,
    out: Array | None = None,
) -> Array:
    """Returns src @ weights + bias, for matrices whose batches broadcast."""
    left, right = shape_of(src, "src", 2), shape_of(weights, "weights", 2)
    dst = result(out, src, (*broadcast(left[:-2], right[:-2]), left[-2], right[-1]))
    launch("matmul", {"tf32": tf32}, {"src": src, "weights": weights, "bias": bias}, {"dst": dst}, post_ops)
    return dst
