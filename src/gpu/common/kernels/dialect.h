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
#include "gpu/common/kernels/dialect_cuda.h"
#else
#include "gpu/common/kernels/dialect_opencl.h"
#endif

// For common/activations.h.
typedef float real;
#define LITERAL(x) x##f

#if WIDE_INDEX
typedef s64 index_t;
typedef u64 uindex_t;
#else
typedef s32 index_t;
typedef u32 uindex_t;
#endif

FUNC uindex_t global_id() { return (uindex_t)group_id() * group_size() + local_id(); }

// A logical index in a tensor. A short one compiles faster.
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

FUNC float widen_f32(f32 x) { return x; }
FUNC float widen_bf16(bf16 x) { return float_from_bits((u32)x << 16); }
FUNC float widen_s32(s32 x) { return (float)x; }
FUNC float widen_s8(s8 x) { return (float)x; }
FUNC float widen_u8(u8 x) { return (float)x; }

// Narrowing rounds to nearest even. Integers saturate, and NaN gives them 0.
FUNC f32 narrow_f32(float x) { return x; }
FUNC s8 narrow_s8(float x) { return (s8)max(-128, min(narrow_s32(x), 127)); }
FUNC u8 narrow_u8(float x) { return (u8)max(0, min(narrow_s32(x), 255)); }

// Up to 16 bytes that move in one access.
typedef union {
  uint4 bytes16;
  uint2 bytes8;
  u32 bytes4;
  unsigned short bytes2;
  f32 as_f32[4];
  f16 as_f16[8];
  bf16 as_bf16[8];
  s32 as_s32[4];
  s8 as_s8[16];
  u8 as_u8[16];
} Pack;

FUNC Pack load_pack(GLOBAL const void* from, const int bytes) {
  Pack pack;
  if (bytes == 16) pack.bytes16 = *(GLOBAL const uint4*)from;
  if (bytes == 8) pack.bytes8 = *(GLOBAL const uint2*)from;
  if (bytes == 4) pack.bytes4 = *(GLOBAL const u32*)from;
  if (bytes == 2) pack.bytes2 = *(GLOBAL const unsigned short*)from;
  if (bytes == 1) pack.as_u8[0] = *(GLOBAL const u8*)from;
  return pack;
}

FUNC void store_pack(GLOBAL void* to, Pack pack, const int bytes) {
  if (bytes == 16) *(GLOBAL uint4*)to = pack.bytes16;
  if (bytes == 8) *(GLOBAL uint2*)to = pack.bytes8;
  if (bytes == 4) *(GLOBAL u32*)to = pack.bytes4;
  if (bytes == 2) *(GLOBAL unsigned short*)to = pack.bytes2;
  if (bytes == 1) *(GLOBAL u8*)to = pack.as_u8[0];
}

// load_T and store_T move one aligned vector of `count` elements, a constant power of two.
#define DEFINE_VECTOR_ACCESS(T)                                         \
  FUNC void load_##T(float* x, GLOBAL const T* from, const int count) { \
    const Pack pack = load_pack(from, count * sizeof(T));               \
    UNROLL                                                              \
    for (int i = 0; i < count; ++i) x[i] = widen_##T(pack.as_##T[i]);   \
  }                                                                     \
  FUNC void store_##T(GLOBAL T* to, const float* x, const int count) {  \
    Pack pack = {0};                                                    \
    UNROLL                                                              \
    for (int i = 0; i < count; ++i) pack.as_##T[i] = narrow_##T(x[i]);  \
    store_pack(to, pack, count * sizeof(T));                            \
  }
DEFINE_VECTOR_ACCESS(f32)
DEFINE_VECTOR_ACCESS(f16)
DEFINE_VECTOR_ACCESS(bf16)
DEFINE_VECTOR_ACCESS(s32)
DEFINE_VECTOR_ACCESS(s8)
DEFINE_VECTOR_ACCESS(u8)

// The same for a type that is a macro, such as SRC_T.
#define WIDEN(T, x) JOIN(widen_, T)(x)
#define NARROW(T, x) JOIN(narrow_, T)(x)
#define LOAD(T, x, from, count) JOIN(load_, T)(x, from, count)
#define STORE(T, to, x, count) JOIN(store_, T)(to, x, count)
