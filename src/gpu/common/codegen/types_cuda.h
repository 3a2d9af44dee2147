// The conversions of types.h that CUDA has instructions for.
#pragma once

FUNC s32 narrow_s32(float x) { return __float2int_rn(x); }

FUNC float widen_f16(f16 x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}

FUNC float element_f16(u32 word, const int i) {
  f16 halves[2];
  asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(word));
  return widen_f16(halves[i]);
}

FUNC f16 narrow_f16(float x) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

#if __CUDA_ARCH__ >= 800
FUNC bf16 narrow_bf16(float x) {
  bf16 narrow;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

FUNC u32 word_f16(const float* x) {
  u32 word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(x[1]), "f"(x[0]));
  return word;
}

FUNC u32 word_bf16(const float* x) {
  u32 word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(x[1]), "f"(x[0]));
  return word;
}

// These shift a word up by two bytes, and put two neighbours into those, rounded and saturated.
#define PACKS_BYTES
FUNC u32 push_s8(u32 word, float low, float high) {
  asm("cvt.pack.sat.s8.s32.b32 %0, %2, %1, %0;" : "+r"(word) : "r"(narrow_s32(low)), "r"(narrow_s32(high)));
  return word;
}

// If both values come straight from a ReLU, CUDA 13.0 fuses it into F2IP.U8.RELU, which is an illegal instruction on
// the H100. Adding 0 to one of them prevents that.
FUNC u32 push_u8(u32 word, float low, float high) {
  asm("cvt.pack.sat.u8.s32.b32 %0, %2, %1, %0;" : "+r"(word) : "r"(narrow_s32(low)), "r"(narrow_s32(high + 0.f)));
  return word;
}

#else
FUNC bf16 narrow_bf16(float x) {
  const u32 bits = __float_as_uint(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

FUNC u32 word_f16(const float* x) { return narrow_f16(x[0]) | (u32)narrow_f16(x[1]) << 16; }
FUNC u32 word_bf16(const float* x) { return narrow_bf16(x[0]) | (u32)narrow_bf16(x[1]) << 16; }
#endif
