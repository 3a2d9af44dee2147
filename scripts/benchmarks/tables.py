"""The page of results, in Markdown."""

import re
from statistics import geometric_mean, mean

from .results import Result


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", text)


def microseconds(us: float) -> str:
    return f"{us:.{2 if us < 10 else 1}f}"


def table(heads: list[str], rows: list[list[str]]) -> str:
    """A column that is empty in every row is left out."""
    kept = [i for i in range(len(heads)) if any(row[i] for row in rows)]
    rule = ["--:" if all(re.fullmatch(r"[0-9.%*]*", row[i]) for row in rows) else "---" for i in range(len(heads))]
    return "".join("| " + " | ".join(row[i] for i in kept) + " |\n" for row in [heads, rule, *rows])


def summary(result: Result) -> list[str]:
    row = [f"[{result.suite.name}](#{result.suite.name})", str(len(result.lines)), "", "", "", "", ""]
    if ratios := [(line.ratio, line.name) for line in result.lines if line.ratio]:
        worst, name = min(ratios)
        slower = sum(ratio < 1 for ratio, _ in ratios)
        row[2:5] = f"**{geometric_mean(r for r, _ in ratios):.3f}**", f"{worst:.2f}, {escaped(name)}", str(slower)
    if result.losses:
        most, name = max(result.losses)
        row[5:] = f"{mean(loss for loss, _ in result.losses):.1%}", f"{most:.0%}, {escaped(name)}"
    return row


def section(backend: str, device: str, result: Result) -> str:
    rows = []
    for line in result.lines:
        share = result.share_of_floor(line, device)
        rows.append(
            [
                escaped(line.name),
                escaped(line.implementation.removeprefix(f"{backend}:")),
                microseconds(line.us),
                microseconds(line.peer_us) if line.peer_us else "",
                f"{line.ratio:.2f}" if line.ratio else "",
                f"{share:.0%}" if share else "",
                "" if line.peer_us else escaped(line.peer),
            ]
        )
    heads = ["Line", "Choice", "us", "Peer, us", "Ratio", "Share of the floor", "Why there is no ratio"]
    suite = result.suite
    return f"## {suite.name}\n\n`{suite.options} --batch={suite.batch}`\n\n{table(heads, rows)}"


def page(backend: str, device: str, results: list[Result]) -> str:
    heads = ["Suite", "Lines", "Geometric mean", "Worst line", "Lines slower", "Mean loss of the score", "Worst loss"]
    return "\n".join(
        [
            f"# Results of `{backend}` on {escaped(device)}\n",
            f"`scripts/benchmark {backend}` writes this page. A ratio is the peer's time over ours, so under 1 we are"
            " slower.\n[performance.md](../performance.md) has the method.\n",
            table(heads, [summary(result) for result in results]),
            f"![Each line's ratio to the peer]({backend}.svg)\n",
            *(section(backend, device, result) for result in results),
        ]
    )
