"""Reads benchdnn's CSV files."""

import csv
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from .suites import Suite

H100_BYTES_PER_US = 3e6  # those of a copy


@dataclass(frozen=True)
class Line:
    name: str
    implementation: str
    us: float
    peer_us: float | None
    peer: str  # its name, or why it has no time
    flops: float
    min_bytes: float

    @property
    def ratio(self) -> float | None:
        return self.peer_us and self.peer_us / self.us


@dataclass(frozen=True)
class Result:
    suite: Suite
    lines: list[Line]
    losses: list[tuple[float, str]]  # how much longer the default choice takes than the best candidate, and where

    def share_of_floor(self, line: Line, device: str) -> float | None:
        """The least time that memory and arithmetic allow, over ours. The floor is known only for the H100."""
        if "H100" not in device or not self.suite.h100_tflops:
            return None
        return max(line.min_bytes / H100_BYTES_PER_US, line.flops / (self.suite.h100_tflops * 1e6)) / line.us


def timed_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["us"]]


def name_of(row: dict[str, str]) -> str:
    return (row["problem"].partition("n")[2].strip('"') or row["problem"]).partition("*")[0]


def names_of(rows: list[dict[str, str]]) -> list[str]:
    """Where a suite repeats its problems, each name is followed by the options that not all rows have."""
    names = [name_of(row) for row in rows]
    if len(set(names)) == len(names):
        return names
    options = [row["options"].split() for row in rows]
    common = set.intersection(*map(set, options))
    return [" ".join([name, *(o for o in own if o not in common)]) for name, own in zip(names, options, strict=True)]


def read_lines(path: Path) -> list[Line]:
    rows = timed_rows(path)
    return [
        Line(
            name,
            row["impl"],
            float(row["us"]),
            float(row["peer_us"]) if row["peer_us"] else None,
            row["peer"],
            float(row["gflops"] or 0) * float(row["us"]) * 1e3,
            float(row["min_bytes"]),
        )
        for name, row in zip(names_of(rows), rows, strict=True)
    ]


def with_peer_of(lines: list[Line], others: list[Line]) -> list[Line]:
    """Gives each line the peer of the other line that has its name."""
    by_name = {other.name: other for other in others}
    return [replace(line, peer_us=by_name[line.name].peer_us, peer=by_name[line.name].peer) for line in lines]


def read_losses(path: Path) -> list[tuple[float, str]]:
    """From a run with --all-impls, in which each problem's first row is the default choice."""
    losses = []
    for (name, _), rows in groupby(timed_rows(path), lambda row: (name_of(row), row.get("options"))):
        times = [float(row["us"]) for row in rows]
        losses.append((times[0] / min(times) - 1, name))
    return losses
