// The language of kernels that are written once for CUDA and OpenCL C 1.2. Every kernel begins with this file.

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

// Element types. The 16-bit ones are only storage: arithmetic is in float.
typedef float f32;
typedef unsigned short f16;
typedef unsigned short bf16;
typedef int s32;
typedef signed char s8;
typedef unsigned char u8;
typedef unsigned int u32;

#ifdef __CUDACC_RTC__
#include "gpu/common/codegen/dialect_cuda.h"
#else
#include "gpu/common/codegen/dialect_opencl.h"
#endif

// common/formulas/activations.h needs these.
typedef float real;
#define LITERAL(x) x##f

// Computes erfc in half the instructions of the compilers' own, which make GELU slower than the memory. The polynomial
// is a minimax fit to erfc(z) * exp(z^2) / t, within 2e-7 until the result underflows.
FUNC float short_erfc(float x) {
  const float fit[] = {0.061430566f, -0.286820799f, 0.431377381f, -0.228278369f, 0.272961676f,
                       0.121822022f, 0.20523411f,   0.210660577f, 0.21161285f};
  const float t = quick_inverse(1 + 0.375f * fabs(x));
  float p = fit[0];
  UNROLL
  for (int i = 1; i < 9; ++i) p = fma(p, t, fit[i]);
  const float tail = p * t * quick_exp2(-1.44269504f * x * x);
  return x < 0 ? 2 - tail : tail;
}
#undef erfc
#define erfc short_erfc

#if WIDE_INDEX
typedef s64 index_t;
typedef u64 uindex_t;
#else
typedef s32 index_t;
typedef u32 uindex_t;
#endif

FUNC uindex_t global_id() { return (uindex_t)group_id() * group_size() + local_id(); }

#include "gpu/common/codegen/long_sums.h"

// A Position is a logical index in a tensor. One with fewer axes compiles faster.
#ifndef POSITION_RANK
#define POSITION_RANK 12
#endif
typedef struct {
  index_t d[POSITION_RANK];
} Position;

FUNC Position moved(Position at, const int axis, index_t distance) {
  at.d[axis] += distance;
  return at;
}

#include "gpu/common/codegen/types.h"
