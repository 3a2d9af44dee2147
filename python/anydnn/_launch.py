"""The one place through which every function reaches the native module."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._arrays import Array, empty, lend, shape_of, stream_of

# This is the name of an activation, that with alpha and beta, or the name of a binary operation with its array.
PostOp: TypeAlias = str | tuple[str, float] | tuple[str, float, float] | tuple[str, Array]
Arrays: TypeAlias = dict[str, Array]
Options: TypeAlias = dict[str, str | float | tuple[int, ...] | None]
Interceptor: TypeAlias = Callable[[Callable[[], _core.Operation], Arrays, Arrays], None]

# These are the usual forms of the activations whose parameters matter.
_USUAL_PARAMETERS = {
    "swish": (1.0, 0.0),
    "elu": (1.0, 0.0),
    "soft_relu": (1.0, 0.0),
    "hardswish": (1 / 6, 0.5),
    "hardsigmoid": (1 / 6, 0.5),
}

interceptor: ContextVar[Interceptor | None] = ContextVar("interceptor", default=None)


class Candidate(NamedTuple):
    """One implementation's answer. `reason` says why it declined, and is empty if it did not."""

    name: str
    score_us: float
    scratchpad_bytes: int
    reason: str


class PackedWeights(NamedTuple):
    """Weights of this shape, in a flat array whose layout is a tag, or strides as in "72x1x24x8"."""

    storage: Array
    shape: tuple[int, ...]
    layout: str


def activation(name: str, *parameters: float) -> tuple[str, float, float]:
    alpha, beta = (*parameters, *_USUAL_PARAMETERS.get(name, (0.0, 0.0))[len(parameters) :])
    return f"eltwise_{name}", float(alpha), float(beta)


@functools.lru_cache(maxsize=1024)
def _operation(
    kind: str, options: tuple[tuple[str, Any], ...], post_ops: tuple[tuple[str, float, float], ...]
) -> _core.Operation:
    known = {
        name: value if isinstance(value, str | tuple) else float(value) for name, value in options if value is not None
    }
    return _core.Operation(kind, known, post_ops)


def lent(arrays: Arrays) -> dict[str, object]:
    return {name: lend(array, name) for name, array in arrays.items() if array is not None}


def launch(kind: str, options: Options, inputs: Arrays, outputs: Arrays, post_ops: Sequence[PostOp] = ()) -> None:
    """Runs an operation. The first input tells the stream, and arrays that are None are absent."""
    steps = []
    for index, step in enumerate([post_ops] if isinstance(post_ops, str) else post_ops):
        name, *values = [step] if isinstance(step, str) else step
        if values and getattr(values[0], "shape", ()) != () or name in ("add", "sub", "mul", "div", "min", "max"):
            inputs[f"operand{index}"] = values[0] if values else name
            steps.append((f"binary_{name}", 0.0, 0.0))
        else:
            steps.append(activation(name, *values))
    if isinstance(weights := inputs.get("weights"), PackedWeights):
        inputs["weights"] = weights.storage
        options["weights_shape"] = weights.shape
        if weights.layout[0].isdigit():
            options["weights_strides"] = tuple(map(int, weights.layout.split("x")))
        else:
            options["weights_tag"] = weights.layout

    def operation() -> _core.Operation:
        return _operation(kind, tuple(options.items()), tuple(steps))

    if intercept := interceptor.get():
        intercept(operation, inputs, outputs)
    else:
        operation().run(lent(inputs), lent(outputs), stream_of(next(iter(inputs.values()))))


def result(out: Array | None, like: Array, shape: Sequence[int], order: Sequence[int] | None = None) -> Array:
    if out is None:
        return empty(like, shape, order)
    if shape_of(out, "out") != tuple(shape):
        raise ValueError(f"out has the shape {tuple(out.shape)}; it must have {tuple(shape)}")
    return out


@contextmanager
def intercepted(intercept: Interceptor) -> Iterator[None]:
    """Makes the functions call this in the place of running."""
    token = interceptor.set(intercept)
    try:
        yield
    finally:
        interceptor.reset(token)


def candidates(function: Callable[..., Array], /, *args: Any, **kwargs: Any) -> list[Candidate]:
    """Returns the implementations that take function(*args, **kwargs), best first, and then those that decline."""
    found: list[Candidate] = []

    def ask(operation: Callable[[], _core.Operation], inputs: Arrays, outputs: Arrays) -> None:
        found.extend(Candidate(*each) for each in operation().candidates(lent(inputs), lent(outputs)))

    with intercepted(ask):
        function(*args, **kwargs)
    return found


def pack(function: Callable[..., Array], src: Array, weights: Array, /, *args: Any, **kwargs: Any) -> PackedWeights:
    """Returns a copy of the weights in the layout that is fastest for this call of `convolution` or `linear`.

    It serves in their place, for a src of any size.
    """
    if function.__name__ not in ("convolution", "linear") or isinstance(weights, PackedWeights):
        raise ValueError(
            f"only the plain weights of convolution and linear can be packed, not these of {function.__name__}"
        )
    if function.__name__ == "linear":
        src = empty(src, (max(1, *src.shape[:-1], 1), src.shape[-1]))
    storages: list[Array] = []
    layouts: list[str | list[int]] = []

    def allocate(elements: int) -> object:
        storages.append(empty(weights, (elements,)))
        return lend(storages[0], "storage")

    def copy(operation: Callable[[], _core.Operation], inputs: Arrays, outputs: Arrays) -> None:
        layouts.append(operation().pack(lent(inputs), lent(outputs), allocate, stream_of(weights)))

    with intercepted(copy):
        function(src, weights, *args, **kwargs)
    layout = layouts[0]
    return PackedWeights(
        storages[0], tuple(weights.shape), layout if isinstance(layout, str) else "x".join(map(str, layout))
    )
