"""Repeats a call on PyTorch tensors without working it out again, which would take longer than most kernels."""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, ParamSpec

from . import _core
from ._arrays import Array
from ._launch import Arrays, intercepted, interceptor, lent

Parameters = ParamSpec("Parameters")

_MOST_RECORDINGS = 4096  # A function forgets them all when it has this many.


class _Recording(NamedTuple):
    """A call's launch, and how to make its result. Without `make_result`, that is the tensor at `result_position`."""

    launch: _core.Launch
    make_result: Callable[[], Array] | None
    result_position: int
    cuda_device: int | None


def _describe(values: Iterable[Any], plain: tuple[type, ...], key: list[Any], tensors: list[Array]) -> None:
    """Appends to `key` all that decides a launch, and to `tensors` those among the values."""
    for value in values:
        if type(value) in plain:
            tensors.append(value)
            key += value.shape, value.stride(), value.dtype, value.device, value.is_neg()
        elif value is None or type(value) in (int, float, bool, str):
            key.append(value)
        elif not isinstance(value, list | tuple):
            raise TypeError("only plain tensors, numbers and strings are recorded")
        elif value and type(value[0]) is int:
            key.append(tuple(value))
        else:
            key.append((type(value), len(value)))
            _describe(value, plain, key, tensors)


def _record(call: Callable[[], Array], tensors: list[Array]) -> _Recording | None:
    """Returns nothing unless the call is one launch, in which it is plain which tensor has which role."""
    launches: list[tuple[_core.Operation, Arrays, Arrays]] = []
    with intercepted(lambda operation, inputs, outputs: launches.append((operation(), inputs, outputs))):
        result = call()
    positions = {id(tensor): position for position, tensor in enumerate(tensors)}
    if len(launches) != 1 or len(positions) < len(tensors):
        return None
    make_result = None
    if id(result) not in positions:
        positions[id(result)] = len(tensors)
        make_result = functools.partial(
            sys.modules["torch"].empty_strided, result.shape, result.stride(), dtype=result.dtype, device=result.device
        )
    operation, inputs, outputs = launches[0]
    used = [id(array) for array in (*inputs.values(), *outputs.values()) if array is not None]
    if not positions.keys() >= set(used):
        return None
    launch = operation.bind(lent(inputs), lent(outputs), [positions[each] for each in used])
    return _Recording(launch, make_result, positions[id(result)], result.device.index if result.is_cuda else None)


def replayed(function: Callable[Parameters, Array]) -> Callable[Parameters, Array]:
    """Makes a function remember its launch for each combination of options and of its tensors' layouts."""
    recordings: dict[tuple[Any, ...], _Recording | None] = {}

    @functools.wraps(function)
    def replay(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Array:
        torch = sys.modules.get("torch")
        if torch is None or interceptor.get():
            return function(*args, **kwargs)
        plain = torch.Tensor, torch.nn.Parameter
        parts: list[Any] = [len(args), *kwargs]
        tensors: list[Array] = []
        try:
            _describe((*args, *kwargs.values()) if kwargs else args, plain, parts, tensors)
            addresses = [tensor.data_ptr() for tensor in tensors]
            recording = recordings.get(key := tuple(parts))
        except (TypeError, RuntimeError):  # The function itself takes other arrays, or says what is wrong with them.
            tensors = []
        if not tensors:
            return function(*args, **kwargs)
        if recording is None:
            if key not in recordings:
                if len(recordings) == _MOST_RECORDINGS:
                    recordings.clear()
                recording = recordings[key] = _record(lambda: function(*args, **kwargs), tensors)
            if recording is None:
                return function(*args, **kwargs)

        launch, make_result, result_position, cuda_device = recording
        if make_result:
            result = make_result()
            addresses.append(result.data_ptr())
        else:
            result = tensors[result_position]
        launch.run(addresses, 0 if cuda_device is None else torch._C._cuda_getCurrentRawStream(cuda_device))
        return result

    return replay
