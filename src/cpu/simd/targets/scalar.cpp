// The kernels for any processor: a vector has one lane.
#define ANYDNN_ISA scalar
#define HWY_COMPILE_ONLY_SCALAR
#include "cpu/simd/targets/table.hpp"
