// The conversions of types.h that differ from CUDA's.
#pragma once

FUNC s32 narrow_s32(float x) { return convert_int_sat_rte(x); }
FUNC float widen_f16(f16 x) { return vload_half(0, (const half*)&x); }
FUNC float element_f16(u32 word, const int i) { return widen_f16((f16)(word >> 16 * i)); }

FUNC f16 narrow_f16(float x) {
  f16 narrow;
  vstore_half_rte(x, 0, (half*)&narrow);
  return narrow;
}

FUNC bf16 narrow_bf16(float x) {
  const u32 bits = as_uint(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

FUNC u32 word_f16(const float* x) { return narrow_f16(x[0]) | (u32)narrow_f16(x[1]) << 16; }
FUNC u32 word_bf16(const float* x) { return narrow_bf16(x[0]) | (u32)narrow_bf16(x[1]) << 16; }
