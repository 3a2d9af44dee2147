"""anyDNN's primitives as PyTorch operators with gradients. docs/python.md is the manual."""

from ._attention import attention
from ._convert import Report, convert
from ._normalization import batch_norm, group_norm, layer_norm, rms_norm
from ._products import convolution, linear

__all__ = [
    "Report",
    "attention",
    "batch_norm",
    "convert",
    "convolution",
    "group_norm",
    "layer_norm",
    "linear",
    "rms_norm",
]
