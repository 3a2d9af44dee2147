"""Scaled dot-product attention."""

from typing import Any

import torch
from torch import Tensor

from .. import _attention as arrays
from .._arrays import empty
from .._launch import launch
from ._operators import autocast, needs_no_operator, operator


@operator
def _attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, is_causal: bool, scale: float | None
) -> tuple[Tensor, Tensor]:
    log_sum_exp = empty(queries, queries.shape[:3], f32=True)
    dst = arrays.attention(
        queries, keys, values, mask=mask, causal="top_left" if is_causal else None, scale=scale, log_sum_exp=log_sum_exp
    )
    return dst, log_sum_exp


@operator
def _attention_backward(
    gradient: Tensor,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    dst: Tensor,
    log_sum_exp: Tensor,
    is_causal: bool,
    scale: float | None,
) -> tuple[Tensor, Tensor, Tensor]:
    inputs = {"queries": queries, "keys": keys, "values": values}
    outputs = {f"diff_{name}": empty(x, x.shape, arrays.head_order(x)) for name, x in inputs.items()}
    saved = {"diff_dst": gradient, "mask": mask, "dst": dst, "log_sum_exp": log_sum_exp}
    launch("attention_backward", {"causal": "top_left" if is_causal else None, "scale": scale}, inputs | saved, outputs)
    return outputs["diff_queries"], outputs["diff_keys"], outputs["diff_values"]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:4], *output)
    ctx.options = inputs[4:]
    ctx.mark_non_differentiable(output[1])


def _gradients(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    if ctx.needs_input_grad[3]:
        raise NotImplementedError("attn_mask requires a gradient, which attention does not compute")
    return *_attention_backward(gradient, *ctx.saved_tensors, *ctx.options), None, None, None


torch.library.register_autograd(_attention, _gradients, setup_context=_save)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Stands for scaled_dot_product_attention on (batch, heads, tokens, channels), with enable_gqa and no dropout."""
    result: Tensor
    if needs_no_operator(query):
        causal: Any = "top_left" if is_causal else None
        result = arrays.attention(query, key, value, mask=attn_mask, causal=causal, scale=scale)
    else:
        result = _attention(*autocast(query, key, value), attn_mask, is_causal, scale)[0]
    return result
