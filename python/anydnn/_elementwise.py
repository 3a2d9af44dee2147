"""The primitives that only pass over their arrays: activations, arithmetic, softmax, pooling and reductions."""

from collections.abc import Sequence
from typing import Literal

from ._arrays import Array, image_order, shape_of
from ._launch import PostOp, activation, launch, result
from ._replay import replayed
from ._shapes import Sizes, Window, broadcast, for_each_axis


def _checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis is {axis}; it must be from {-rank} to {rank - 1}")
    return axis % rank


@replayed
def eltwise(
    name: str, src: Array, *parameters: float, post_ops: Sequence[PostOp] = (), out: Array | None = None
) -> Array:
    """Applies an activation such as "relu" or "gelu_erf", whose parameters are alpha and beta."""
    algorithm, alpha, beta = activation(name, *parameters)
    dst = result(out, src, shape_of(src, "src"), image_order(src))
    launch("eltwise", {"algorithm": algorithm, "alpha": alpha, "beta": beta}, {"src": src}, {"dst": dst}, post_ops)
    return dst


@replayed
def binary(name: str, src: Array, other: Array, *, post_ops: Sequence[PostOp] = (), out: Array | None = None) -> Array:
    """Combines two arrays that broadcast, by an operation such as "add", "max" or "ge"."""
    shape = broadcast(shape_of(src, "src"), shape_of(other, "other"))
    dst = result(out, src, shape, image_order(src) if len(src.shape) == len(shape) else None)
    launch("binary", {"algorithm": f"binary_{name}"}, {"src": src, "other": other}, {"dst": dst}, post_ops)
    return dst


@replayed
def softmax(
    src: Array, axis: int = -1, *, log: bool = False, post_ops: Sequence[PostOp] = (), out: Array | None = None
) -> Array:
    """Returns the softmax along an axis, or its logarithm."""
    shape = shape_of(src, "src", 1)
    dst = result(out, src, shape, image_order(src))
    algorithm = "softmax_log" if log else "softmax_accurate"
    launch(
        "softmax",
        {"algorithm": algorithm, "axis": _checked_axis(axis, len(shape))},
        {"src": src},
        {"dst": dst},
        post_ops,
    )
    return dst


@replayed
def reduction(
    name: Literal["sum", "mean", "mul", "min", "max"],
    src: Array,
    axes: Sizes,
    *,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Reduces along some axes, which keep a size of 1."""
    shape = list(shape_of(src, "src", 1))
    for axis in axes if isinstance(axes, Sequence) else [axes]:
        shape[_checked_axis(axis, len(shape))] = 1
    dst = result(out, src, shape)
    if tuple(shape) == tuple(src.shape):
        return eltwise("linear", src, 1, post_ops=post_ops, out=dst)
    launch("reduction", {"algorithm": f"reduction_{name}"}, {"src": src}, {"dst": dst}, post_ops)
    return dst


@replayed
def pooling(
    name: Literal["max", "avg_include_padding", "avg_exclude_padding"],
    src: Array,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    *,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Pools windows of src (N, C, ...) in 1 to 3 dimensions. The stride is the kernel's size unless it is given."""
    shape = shape_of(src, "src", 3, 5)
    taps = for_each_axis("kernel", kernel, len(shape) - 2, 1)
    window = Window.of(len(taps), taps if stride is None else stride, padding, dilation)
    dst = result(out, src, (*shape[:2], *window.outputs(shape[2:], taps)), image_order(src))
    launch(
        "pooling",
        window.options() | {"algorithm": f"pooling_{name}", "kernel": taps},
        {"src": src},
        {"dst": dst},
        post_ops,
    )
    return dst
