from collections.abc import Callable, Mapping, Sequence

class Launch:
    def run(self, addresses: Sequence[int], stream: int, /) -> None: ...

class Operation:
    def __init__(
        self,
        kind: str,
        options: Mapping[str, str | float | Sequence[int]],
        post_ops: Sequence[tuple[str, float, float]],
        /,
    ) -> None: ...
    def run(self, inputs: dict[str, object], outputs: dict[str, object], stream: int, /) -> None: ...
    def bind(self, inputs: dict[str, object], outputs: dict[str, object], positions: Sequence[int], /) -> Launch: ...
    def candidates(
        self, inputs: dict[str, object], outputs: dict[str, object], /
    ) -> list[tuple[str, float, int, str]]: ...
    def pack(
        self, inputs: dict[str, object], outputs: dict[str, object], allocate: Callable[[int], object], stream: int, /
    ) -> str | list[int]: ...
