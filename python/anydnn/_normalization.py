"""The normalizations. Each gives scale * (src - mean) / sqrt(variance + epsilon) + shift."""

from collections.abc import Sequence

from ._arrays import Array, image_order, shape_of
from ._launch import Arrays, PostOp, launch, result
from ._replay import replayed


def normalize(
    kind: str,
    inputs: Arrays,
    epsilon: float,
    *,
    groups: int | None = None,
    statistics: Arrays | None = None,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Runs any of them. The inputs may include a mean and a variance, or else `statistics` may ask for them."""
    src = inputs["src"]
    is_by_row = kind in ("layer_norm", "rms_norm")
    dst = result(out, src, shape_of(src, "src", 1 if is_by_row else 2), None if is_by_row else image_order(src))
    options = {"epsilon": epsilon, "channel_groups": groups, "given_statistics": inputs.get("variance") is not None}
    launch(kind, dict(options), inputs, {"dst": dst, **(statistics or {})}, post_ops)
    return dst


@replayed
def layer_norm(
    src: Array,
    scale: Array | None = None,
    shift: Array | None = None,
    epsilon: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Normalizes along the last axis."""
    return normalize("layer_norm", {"src": src, "scale": scale, "shift": shift}, epsilon, post_ops=post_ops, out=out)


@replayed
def rms_norm(
    src: Array,
    scale: Array | None = None,
    epsilon: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Divides by the root of the mean square along the last axis."""
    return normalize("rms_norm", {"src": src, "scale": scale}, epsilon, post_ops=post_ops, out=out)


@replayed
def group_norm(
    src: Array,
    groups: int,
    scale: Array | None = None,
    shift: Array | None = None,
    epsilon: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Normalizes each group of channels of each image of (N, C, ...). Scale and shift are float32."""
    inputs = {"src": src, "scale": scale, "shift": shift}
    return normalize("group_norm", inputs, epsilon, groups=groups, post_ops=post_ops, out=out)


@replayed
def batch_norm(
    src: Array,
    mean: Array | None = None,
    variance: Array | None = None,
    scale: Array | None = None,
    shift: Array | None = None,
    epsilon: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    out: Array | None = None,
) -> Array:
    """Normalizes each channel of (N, C, ...), by the given statistics or else the batch's. All but src are float32."""
    if (mean is None) != (variance is None):
        raise ValueError("mean and variance must both be given, or neither")
    inputs = {"src": src, "mean": mean, "variance": variance, "scale": scale, "shift": shift}
    return normalize("batch_norm", inputs, epsilon, post_ops=post_ops, out=out)
