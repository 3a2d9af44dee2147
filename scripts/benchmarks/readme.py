"""The README's table. It repeats the summaries of the pages of results, so the two cannot disagree."""

import re
import sys
from pathlib import Path

from .tables import table

# Each row has the backend, the suite, what the README calls it, and the peer.
ROWS = [
    ("cuda", "forward-128", "ResNet-50's convolutions in f16, batch 128", "cuDNN"),
    ("cuda", "forward-1", "The same at batch 1, with constant weights", "cuDNN"),
    ("cuda", "networks", "Layers of other networks", "cuDNN"),
    ("cuda", "everyday", "Everyday layers in PyTorch's layouts and types", "cuDNN, cuBLASLt"),
    ("cuda", "backward-data", "ResNet-50's gradients of data", "cuDNN"),
    ("cuda", "backward-weights", "ResNet-50's gradients of weights", "cuDNN"),
    ("cuda", "int8", "ResNet-50's convolutions in int8", "cuDNN's graph API"),
    ("cuda", "depthwise", "Depthwise convolution", "cuDNN"),
    ("cuda", "matmul", "Matmul", "cuBLASLt"),
    ("cuda", "dual-matmul", "Dual matmul", "cuBLASLt"),
    ("cuda", "complex-matmul", "Complex matmul", "cuBLASLt"),
    ("cuda", "linear-u4", "Linear layers with 4-bit weights", "cuBLASLt on bf16"),
    ("cuda", "attention", "Attention in bf16", "cuDNN"),
    ("cuda", "attention-backward", "Its gradients", "cuDNN"),
    ("cuda", "attention-decode", "Attention of one new token", "cuDNN"),
    ("ocl", "winograd-nchw", "OpenCL Winograd in f32", "cuDNN's strict f32"),
    ("cpu", "forward-1", "CPU: ResNet-50's convolutions in f32, batch 1", "oneDNN"),
    ("cpu", "bf16", "CPU: the same in bf16", "oneDNN"),
    ("cpu", "int8", "CPU: the same in int8", "oneDNN"),
    ("cpu", "depthwise", "CPU: depthwise convolution", "oneDNN"),
    ("cpu", "backward-weights", "CPU: ResNet-50's gradients of weights", "oneDNN"),
    ("cpu", "matmul", "CPU: matmul", "oneDNN"),
]


def figures(page: Path, suite: str) -> list[str] | None:
    """Returns a suite's mean, its worst line and its count of slower lines, if the page has them."""
    summary = rf"^\| \[{suite}\]\S+ \| (\d+) \| \*\*([0-9.]+)\*\* \| ([0-9.]+), .*? \| (\d+) \|"
    found = re.search(summary, page.read_text(), re.MULTILINE) if page.exists() else None
    if found is None:
        return None
    lines, mean, worst, slower = found.groups()
    return [f"{float(mean):.2f}x", f"{worst}x", f"{slower} of {lines}"]


def update_readme(readme: Path, results: Path) -> None:
    rows = []
    for backend, suite, work, peer in ROWS:
        if measured := figures(results / f"{backend}.md", suite):
            rows.append([work, peer, *measured])
    new = table(["Work", "Peer", "Geometric mean", "Worst line", "Lines slower"], rows)
    text, count = re.subn(r"^\| Work \| Peer \|.*\n(\|.*\n)*", lambda _: new, readme.read_text(), flags=re.MULTILINE)
    if count != 1:
        sys.exit(f"{readme} must have one table that starts with '| Work | Peer |'")
    readme.write_text(text)
