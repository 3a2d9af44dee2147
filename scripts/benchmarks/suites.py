"""What is measured on each backend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suite:
    name: str
    batch: str
    options: str
    h100_tflops: float = 800  # of the units that it runs on; 0 if the operations of a direct sum are no floor
    peer_suite: str = ""  # If the peer lacks these types, its times are those of the same lines in this earlier suite.
    has_reference: bool = True  # Where the reference would take hours, the peer's result is the only check.
    is_default: bool = True  # The others run only if --only names them.


WITHIN = 2  # --scores times the candidates whose score is within this factor of the best

FUSED = "--conv --dir=FWD_I --attr-post-ops=relu"
HALF = f"{FUSED} --dt=f16 --bia-dt=f16 --stag=axb --dtag=axb"
TRAINING = "--conv --dt=f16 --stag=axb --dtag=axb --mb=128"
MATRICES = "--stag=ab --wtag=ab --dtag=ab"
WINOGRAD = "--conv --dir=FWD_I --alg=wino --mb=32"
SINGLE = f"{FUSED} --bia-dt=f32"
SCALES = "--attr-scales=src:common:0.5+wei:per_oc+dst:common:2"
LINEAR = "--matmul --stag=ab --dtag=ab --attr-constant-weights=true"
COMPRESSED = f"{LINEAR} --attr-fpmath=strict:true"
GROUPS = "--attr-scales=wei:3:bf16:128x1 --attr-zero-points=wei:3:u8:128x1"

SUITES = {
    "cuda": [
        Suite("forward-128", "resnet50", f"{HALF} --mb=128"),
        Suite("forward-1", "resnet50", f"{HALF} --mb=1 --attr-constant-weights=true"),
        Suite("networks", "networks", HALF),
        Suite("backward-data", "resnet50", f"{TRAINING} --dir=BWD_D"),
        Suite("strided", "strided", f"{TRAINING} --dir=BWD_D"),
        Suite("backward-weights", "resnet50", f"{TRAINING} --dir=BWD_W"),
        Suite("int8", "resnet50", f"{SINGLE} --dt=s8:s8:s8 --attr-scales=wei:per_oc --mb=128", 1600),
        Suite("depthwise", "depthwise", f"{TRAINING} --dir=FWD_D"),
        Suite("depthwise-data", "depthwise", f"{TRAINING} --dir=BWD_D"),
        Suite("depthwise-weights", "depthwise", f"{TRAINING} --dir=BWD_W"),
        Suite("matmul", "matmul", f"--matmul --dt=bf16 {MATRICES}"),
        Suite("dual-matmul", "dual_matmul", f"--dual-matmul --dt=bf16 {MATRICES}"),
        Suite("complex-matmul", "complex_matmul", f"--complex-matmul --dt=f16 {MATRICES}"),
        Suite("linear", "quantized_matmul", f"{LINEAR} --dt=bf16 --wtag=ba"),
        Suite("linear-u4", "quantized_matmul", f"{COMPRESSED} --dt=bf16:u4:bf16 {GROUPS}", peer_suite="linear"),
        Suite("attention", "attention", "--sdpa --dt=bf16 --dir=FWD_I", has_reference=False),
        Suite("attention-backward", "attention", "--sdpa --dt=bf16 --dir=BWD_D", has_reference=False),
        Suite("attention-decode", "attention_decode", "--sdpa --dt=bf16 --dir=FWD_I"),
        Suite("everyday", "everyday", "--peer-keeps-layout", 0, is_default=False),
    ],
    "ocl": [
        Suite("winograd-nchw", "conv3x3", f"{WINOGRAD} --stag=abx --dtag=abx", 0),
        Suite("winograd-nhwc", "conv3x3", f"{WINOGRAD} --stag=axb --dtag=axb", 0),
        Suite("direct", "resnet50", "--conv --dir=FWD_I --mb=32", 0),
        Suite("matmul", "matmul", "--matmul", 0),
    ],
    "cpu": [
        Suite("forward-1", "resnet50", f"{SINGLE} --mb=1"),
        Suite("forward-8", "resnet50", f"{SINGLE} --mb=8"),
        Suite("winograd", "conv3x3", f"{SINGLE} --mb=1 --alg=auto"),
        Suite("depthwise", "depthwise", f"{SINGLE} --mb=1"),
        Suite("bf16", "resnet50", f"{SINGLE} --mb=1 --dt=bf16"),
        Suite("int8", "resnet50", f"{SINGLE} --mb=1 --dt=u8:s8:u8 {SCALES}"),
        Suite("backward-data", "resnet50", "--conv --dir=BWD_D --mb=8"),
        Suite("strided", "strided", "--conv --dir=BWD_D --mb=8"),
        Suite("backward-weights", "resnet50", "--conv --dir=BWD_WB --mb=8"),
        Suite("depthwise-data", "depthwise", "--conv --dir=BWD_D --mb=8"),
        Suite("depthwise-weights", "depthwise", "--conv --dir=BWD_W --mb=8"),
        Suite("matmul", "matmul", "--matmul"),
    ],
}
