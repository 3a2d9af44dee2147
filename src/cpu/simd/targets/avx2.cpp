// The kernels for AVX2 with FMA.
#ifdef __x86_64__
#define ANYDNN_ISA avx2
#define HWY_BASELINE_TARGETS HWY_AVX2
#include "cpu/simd/targets/table.hpp"
#endif
