"""anyDNN's primitives on NumPy, PyTorch and CuPy arrays. docs/python.md is the manual."""

from ._attention import attention
from ._elementwise import binary, eltwise, pooling, reduction, softmax
from ._launch import Candidate, PackedWeights, PostOp, candidates, pack
from ._normalization import batch_norm, group_norm, layer_norm, rms_norm
from ._products import convolution, linear, matmul

__all__ = [
    "Candidate",
    "PackedWeights",
    "PostOp",
    "attention",
    "batch_norm",
    "binary",
    "candidates",
    "convolution",
    "eltwise",
    "group_norm",
    "layer_norm",
    "linear",
    "matmul",
    "pack",
    "pooling",
    "reduction",
    "rms_norm",
    "softmax",
]
