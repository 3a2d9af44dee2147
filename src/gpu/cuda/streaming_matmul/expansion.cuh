// Expands words of stored weights to pairs of SRC_T, which mma takes. The pairs are the weights less their zero points,
// divided by RESULT_FACTOR. Scales multiply the f32 sums, so a weight is rounded only if its distance from the zero
// point has more digits than SRC_T.
//
// The host defines IS_BF16 and INTEGER_WEIGHTS; SIGN_BIAS, which is 8 for s4, 128 for s8, and otherwise 0; and
// FAR_ZERO_POINTS, if the type of the zero points has values that bf16 cannot hold once that bias is added.
#pragma once
#include "gpu/cuda/streaming_matmul/layout.cuh"

constexpr int MANTISSA_BITS = IS_BF16 ? 7 : 10;
constexpr int EXPONENT_BIAS = IS_BF16 ? 127 : 15;
constexpr u32 BOTH_HALVES = 0x10001;
constexpr u32 SIGN_BITS = 0x8000 * BOTH_HALVES;  // These are also two negative zeros, which add nothing.

// Read as SRC_T, the integers up to 255 are evenly spaced: they are multiples of the least subnormal value. Multiplying
// them by 2^EXPONENT_BIAS, the largest power that the type has, leaves them too small by this factor.
constexpr float RESULT_FACTOR = INTEGER_WEIGHTS ? 1 << (MANTISSA_BITS - 1) : 1;

FUNC constexpr u32 power_pair(int exponent) { return (exponent + EXPONENT_BIAS << MANTISSA_BITS) * BOTH_HALVES; }
FUNC u32 fma_pair(u32 a, u32 b, u32 c) { return JOIN(fma_pair_, SRC_T)(a, b, c); }

// An Offset is the negated zero point of a column, as two pairs that are added in turn. The first has its remainder
// modulo 256, so that the first sum is exact.
struct Offset {
  u32 near, far;

  // A word in shared memory has one half of each.
  FUNC static u32 packed(float zero_point) {
    const float biased = zero_point + SIGN_BIAS;
    const float far = FAR_ZERO_POINTS ? 256 * floorf(biased / 256) : 0;
    const float near = biased - far;
    return JOIN(pack_, SRC_T)<false>(-near / RESULT_FACTOR, -(FAR_ZERO_POINTS ? far : near) / RESULT_FACTOR);
  }
  FUNC static Offset unpacked(u32 word) {
    if (!FAR_ZERO_POINTS) return {word, 0};
    return {__byte_perm(word, 0, 0x1010), __byte_perm(word, 0, 0x3232)};
  }

  // Takes entry i of a word with zero points of 4 or 8 bits, none of them far. CODE_BIAS is to them what SIGN_BIAS is
  // to the weights.
  template <int BITS, int CODE_BIAS>
  FUNC static Offset of_code(u32 word, int i) {
    const u32 code = BITS == 8 ? __byte_perm(word, 0, i == 0 ? 0x4040 : 0x4141) : (word >> 4 * i & 0xf) * BOTH_HALVES;
    return {fma_pair(code ^ CODE_BIAS * BOTH_HALVES, power_pair(EXPONENT_BIAS) | SIGN_BITS, packed(-CODE_BIAS)), 0};
  }

  // `codes` has an unsigned integer in each half, from bit `shift` on.
  FUNC u32 added_to(u32 codes, int shift) const {
    const u32 pair = fma_pair(codes, power_pair(EXPONENT_BIAS - shift), near);
    return FAR_ZERO_POINTS ? fma_pair(pair, power_pair(0), far) : pair;
  }
};

// Each expand_T returns pair i of a word. That is the values 2 * i and 2 * i + 1, but in a word of 4-bit types it is
// the values i and i + 4, which one mask isolates.

FUNC u32 expand_f16(u32 word, int, Offset) { return word; }
FUNC u32 expand_bf16(u32 word, int, Offset) { return word; }

FUNC u32 expand_u8(u32 word, int i, Offset offset) {
  return offset.added_to(__byte_perm(word, 0, i == 0 ? 0x4140 : 0x4342), 0);
}
FUNC u32 expand_u4(u32 word, int i, Offset offset) {
  const int shift = i % 2 * 4;
  return offset.added_to(word >> i / 2 * 8 & (0xf * BOTH_HALVES << shift), shift);
}
// Flipping the sign bits adds SIGN_BIAS.
FUNC u32 expand_s8(u32 word, int i, Offset offset) { return expand_u8(word ^ 0x80808080, i, offset); }
FUNC u32 expand_s4(u32 word, int i, Offset offset) { return expand_u4(word ^ 0x88888888, i, offset); }

// The exponent and the mantissa go to either side of SRC_T's own border between them. That gives the value times
// 2^(1 - EXPONENT_BIAS), whether it is subnormal or not.
FUNC u32 expand_f4_e2m1(u32 word, int i, Offset) {
  const int shift = i % 2 * 4;
  const u32 bytes = word >> i / 2 * 8;
  const u32 sizes = (bytes & 0x7 * BOTH_HALVES << shift) << (MANTISSA_BITS - 1 - shift);
  const u32 signs = (bytes & 0x8 * BOTH_HALVES << shift) << (12 - shift);
  return fma_pair(sizes + signs, power_pair(EXPONENT_BIAS - 1), SIGN_BITS);
}

// The values of fp8 have so few digits that the upper half of their f32 is their bf16.
FUNC u32 from_f16_pair(u32 pair) {
  return IS_BF16 ? __byte_perm(bits_of(element_f16(pair, 0)), bits_of(element_f16(pair, 1)), 0x7632) : pair;
}
FUNC u32 as_upper_bytes(u32 word, int i) { return __byte_perm(word, 0, i == 0 ? 0x1404 : 0x3424); }

// This type is the upper byte of f16.
FUNC u32 expand_f8_e5m2(u32 word, int i, Offset) { return from_f16_pair(as_upper_bytes(word, i)); }

FUNC u32 expand_f8_e4m3(u32 word, int i, Offset) {
#if __CUDA_ARCH__ >= 890
  return from_f16_pair(f16_pair_from_e4m3(word >> 16 * i));
#else
  constexpr u32 F16_256 = 0x5c00 * BOTH_HALVES;
  constexpr u32 F16_144 = 0x5880 * BOTH_HALVES;
  const u32 codes = as_upper_bytes(word, i);
  const u32 values = fma_pair_f16((codes & SIGN_BITS) | (codes & ~SIGN_BITS) >> 1, F16_256, SIGN_BITS);
  // The code of NaN has become 480. It is the only one that overflows here, and infinity times 0 is NaN.
  const u32 probe = fma_pair_f16(values, F16_144, SIGN_BITS);
  return from_f16_pair(fma_pair_f16(probe, 0, values));
#endif
}
