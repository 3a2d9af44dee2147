"""What differs between the libraries of arrays: how to make one, how to lend one, and its stream."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

# This is any array that speaks DLPack. A result is of the same library as the first argument.
Array: TypeAlias = Any


def is_torch(array: Array) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def shape_of(array: Array, name: str, least_rank: int = 0, most_rank: int = 12) -> tuple[int, ...]:
    if not hasattr(array, "shape"):
        raise TypeError(f"{name} is a {type(array).__name__}; it must be an array")
    if not least_rank <= len(array.shape) <= most_rank:
        raise ValueError(f"{name} has {len(array.shape)} dimensions; it must have {least_rank} to {most_rank}")
    return tuple(array.shape)


def lend(array: Array, name: str) -> object:
    """Returns what the native module imports. It orders no streams, since the work goes to the array's current one."""
    if is_torch(array):
        torch = sys.modules["torch"]
        if array.layout != torch.strided or not (array.is_cpu or array.is_cuda) or array.is_neg():
            kind = "lazily negated" if array.is_neg() else array.layout
            raise ValueError(f"{name} is {kind} on {array.device}; it must be strided, on the CPU or on CUDA")
        return torch.utils.dlpack.to_dlpack(array)
    return array.__dlpack__(stream=-1) if hasattr(array, "__cuda_array_interface__") else array


def stream_of(array: Array) -> int:
    if is_torch(array):
        return int(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream) if array.is_cuda else 0
    return int(getattr(array, "__cuda_array_interface__", {}).get("stream") or 0)


def strides_of(array: Array) -> Sequence[int]:
    return tuple(array.stride() if is_torch(array) else getattr(array, "strides", None) or [0] * len(array.shape))


def image_order(*arrays: Array) -> tuple[int, ...] | None:
    """Returns the axes of channels last, from the outside in, if one of these arrays is laid out so."""
    for array in arrays:
        if len(array.shape) > 2 and 0 < strides_of(array)[1] < strides_of(array)[-1]:
            return (0, *range(2, len(array.shape)), 1)
    return None


def empty(like: Array, shape: Sequence[int], order: Sequence[int] | None = None, *, f32: bool = False) -> Array:
    """Returns an array of the library, device and type of `like`. `order` lists its axes from the outside in."""
    sizes = [shape[axis] for axis in order] if order else shape
    inverse = [order.index(axis) for axis in range(len(shape))] if order else None
    if is_torch(like):
        tensor = like.new_empty(sizes, dtype=sys.modules["torch"].float32 if f32 else None)
        return tensor.permute(inverse) if inverse else tensor
    library = sys.modules.get("cupy" if hasattr(like, "__cuda_array_interface__") else "numpy")
    if library is None or not isinstance(like, library.ndarray):
        raise TypeError(f"a result cannot be made for a {type(like).__name__}; pass one as out")
    array = library.empty_like(like, "float32" if f32 else None, "C", shape=sizes)
    return array.transpose(inverse) if inverse else array
