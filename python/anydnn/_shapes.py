"""The shapes of results."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from ._launch import Options

# This is one value for all spatial axes, or one for each.
Sizes: TypeAlias = int | Sequence[int]


def broadcast(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    """Returns the shape to which two broadcast. The library finds those that do not."""
    return tuple(a if b == 1 else b for a, b in zip_longest(first[::-1], second[::-1], fillvalue=1))[::-1]


def for_each_axis(name: str, sizes: Sizes, count: int, least: int) -> tuple[int, ...]:
    values = tuple(sizes) if isinstance(sizes, Sequence) else (sizes,)
    if len(values) not in (1, count) or min(values) < least:
        raise ValueError(f"{name} is {sizes}; it must be 1 or {count} values of at least {least}")
    return values * (count // len(values))


class Window(NamedTuple):
    """The geometry of a convolution or a pooling. As in PyTorch, a dilation of 1 is dense."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]

    @staticmethod
    def of(count: int, stride: Sizes, padding: Sizes, dilation: Sizes) -> "Window":
        return Window(
            for_each_axis("stride", stride, count, 1),
            for_each_axis("padding", padding, count, 0),
            for_each_axis("dilation", dilation, count, 1),
        )

    def outputs(self, image: Sequence[int], kernel: Sequence[int]) -> list[int]:
        axes = zip(image, kernel, *self, strict=True)
        return [
            max((size + 2 * pad - (taps - 1) * step - 1) // stride + 1, 0) for size, taps, stride, pad, step in axes
        ]

    def options(self) -> Options:
        return {"strides": self.stride, "padding": self.padding, "dilates": tuple(step - 1 for step in self.dilation)}
