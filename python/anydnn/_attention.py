"""Scaled dot-product attention."""

from collections.abc import Sequence
from typing import Literal

from ._arrays import Array, shape_of, strides_of
from ._launch import PostOp, launch, result
from ._replay import replayed


def head_order(array: Array) -> tuple[int, ...] | None:
    """Returns the order of the axes if the heads of each token lie side by side."""
    strides = strides_of(array)
    return (0, 2, 1, 3) if 0 < strides[1] < strides[2] else None


@replayed
def attention(
    queries: Array,
    keys: Array,
    values: Array,
    *,
    mask: Array | None = None,
    causal: Literal["top_left", "bottom_right"] | None = None,
    scale: float | None = None,
    key_lengths: Array | None = None,
    log_sum_exp: Array | None = None,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Returns softmax(scale * queries @ keys.T + mask) @ values, for arrays of (batch, heads, tokens, channels).

    The keys' heads must divide the queries'. A boolean mask keeps the keys where it is true. `key_lengths` is an int32
    for each sequence. If `log_sum_exp` is given, a float32 array of (batch, heads, queries), it is written too.
    """
    if causal not in (None, "top_left", "bottom_right"):
        raise ValueError(f"causal is {causal!r}; it must be None, 'top_left' or 'bottom_right'")
    shape = (*shape_of(queries, "queries", 4, 4)[:3], shape_of(values, "values", 4, 4)[3])
    dst = result(out, queries, shape, head_order(queries))
    inputs = {"queries": queries, "keys": keys, "values": values, "mask": mask, "key_lengths": key_lengths}
    launch("attention", {"causal": causal, "scale": scale}, inputs, {"dst": dst, "log_sum_exp": log_sum_exp}, post_ops)
    return dst
