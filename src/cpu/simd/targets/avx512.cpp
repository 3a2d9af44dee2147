// The kernels for AVX-512 F, VL, DQ and BW.
#ifdef __x86_64__
#define ANYDNN_ISA avx512
#define HWY_BASELINE_TARGETS HWY_AVX3
#include "cpu/simd/targets/table.hpp"
#endif
