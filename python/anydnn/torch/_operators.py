"""Registers functions as operators in the namespace anydnn."""

from collections.abc import Callable
from typing import Any

import torch

from .._launch import intercepted


def operator(function: Callable[..., Any]) -> Any:
    """Returns the operator that runs an annotated function.

    To tracing, it shows the same function without its launches. So the shapes and strides of the two cannot disagree.
    """
    name = function.__name__.removeprefix("_")

    def traced(*args: Any) -> Any:
        with intercepted(lambda *_: None):
            return function(*args)

    torch.library.define(f"anydnn::{name}", torch.library.infer_schema(function, mutates_args=()))
    torch.library.impl(f"anydnn::{name}", "default", function)
    torch.library.register_fake(f"anydnn::{name}", traced)
    return getattr(torch.ops.anydnn, name).default


def needs_no_operator(src: torch.Tensor) -> bool:
    """Tells whether nothing in PyTorch watches or changes this call, so that it may skip the dispatcher's time."""
    return not (
        torch.is_grad_enabled()
        or torch.compiler.is_compiling()
        or type(src) is not torch.Tensor
        or src.is_meta
        or torch._C._is_any_autocast_enabled()
        or torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
    )


def autocast(*tensors: torch.Tensor | None) -> list[Any]:
    """Returns the factors of a product in the type that torch.autocast asks for, if it is on."""
    device = next(tensor.device.type for tensor in tensors if tensor is not None)
    if device not in ("cpu", "cuda") or not torch.is_autocast_enabled(device):
        return list(tensors)
    wanted = torch.get_autocast_dtype(device)
    return [
        t.to(wanted) if t is not None and t.is_floating_point() and t.dtype != torch.float64 else t for t in tensors
    ]
