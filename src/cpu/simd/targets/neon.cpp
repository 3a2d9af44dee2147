// The kernels for 64-bit Arm.
#ifdef __aarch64__
#define ANYDNN_ISA neon
#define HWY_BASELINE_TARGETS HWY_NEON
#include "cpu/simd/targets/table.hpp"
#endif
