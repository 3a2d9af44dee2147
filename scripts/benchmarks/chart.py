"""A dot for each line: its ratio to the peer, and its share of the floor where that is known."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter, PercentFormatter

from .results import Result

FASTER, SLOWER, NEUTRAL = "#1f6fb2", "#d1571f", "#555555"


def draw(path: Path, device: str, results: list[Result]) -> None:
    has_floor = any(result.share_of_floor(line, device) for result in results for line in result.lines)
    figure = Figure(figsize=(10 if has_floor else 7.5, 1.3 + 0.42 * len(results)), layout="constrained")
    speed, *floor = figure.subplots(1, 1 + has_floor, sharey=True, squeeze=False)[0]
    for row, result in enumerate(results):
        for index, line in enumerate(result.lines):
            y = row + 0.6 * ((index + 0.5) / len(result.lines) - 0.5)  # the suite's order, from the top down
            if line.ratio:
                speed.plot(line.ratio, y, "o", markersize=3.5, color=FASTER if line.ratio >= 1 else SLOWER)
            if share := result.share_of_floor(line, device):
                floor[0].plot(share, y, "o", markersize=3.5, color=NEUTRAL)

    speed.set_xscale("log", base=2)
    speed.xaxis.set_major_locator(LogLocator(base=2, subs=(1, 1.5)))
    speed.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    speed.xaxis.set_minor_formatter(NullFormatter())
    speed.axvline(1, color=NEUTRAL, linewidth=1)
    speed.set_xlabel("The peer's time over ours: left of 1, we are slower")
    speed.set_yticks(range(len(results)), [result.suite.name for result in results])
    speed.set_ylim(len(results) - 0.5, -0.5)
    for axes in floor:
        axes.set_xlim(0, None)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("The floor's time over ours")
    for axes in (speed, *floor):
        axes.set_yticks([row + 0.5 for row in range(len(results))], minor=True)
        axes.tick_params(axis="y", which="both", length=0)
        axes.grid(axis="y", which="minor", color="#dddddd")
    figure.suptitle(device, parse_math=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "anydnn"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
