// The element types. Each type T has widen_T and narrow_T for one value, element_T for value i of a 32-bit word, and
// word_T for the word that holds x[0] and as many values after it as fit. DEFINE_VECTOR_ACCESS builds on those.
// Narrowing rounds to nearest even. Integers saturate, and NaN gives them 0.
#pragma once

#ifdef __CUDACC_RTC__
#include "gpu/common/codegen/types_cuda.h"
#else
#include "gpu/common/codegen/types_opencl.h"
#endif

// A Pack is up to 16 bytes that move in one access. A thread does not wait for a load until it unpacks them.
typedef union {
  u32 word[4];
  uint4 bytes16;
  f32 as_f32[4];
  f16 as_f16[8];
  bf16 as_bf16[8];
  s8 as_s8[16];
  u8 as_u8[16];
} Pack;

FUNC Pack load_pack(GLOBAL const void* from, const int bytes) {
  Pack pack = {{0}};
  if (bytes == 16) {
    const uint4 four = *(GLOBAL const uint4*)from;
    pack.word[0] = four.x, pack.word[1] = four.y, pack.word[2] = four.z, pack.word[3] = four.w;
  }
  if (bytes == 8) {
    const uint2 two = *(GLOBAL const uint2*)from;
    pack.word[0] = two.x, pack.word[1] = two.y;
  }
  if (bytes == 4) pack.word[0] = *(GLOBAL const u32*)from;
  if (bytes == 2) pack.word[0] = *(GLOBAL const unsigned short*)from;
  if (bytes == 1) pack.word[0] = *(GLOBAL const u8*)from;
  return pack;
}

// Returns zeros unless `wanted`.
FUNC Pack load_pack_if(bool wanted, GLOBAL const void* from, const int bytes) {
  Pack pack = {{0}};
  if (wanted) pack = load_pack(from, bytes);
  return pack;
}

FUNC void store_pack(GLOBAL void* to, Pack pack, const int bytes) {
  const uint4 four = {pack.word[0], pack.word[1], pack.word[2], pack.word[3]};
  const uint2 two = {pack.word[0], pack.word[1]};
  if (bytes == 16) *(GLOBAL uint4*)to = four;
  if (bytes == 8) *(GLOBAL uint2*)to = two;
  if (bytes == 4) *(GLOBAL u32*)to = pack.word[0];
  if (bytes == 2) *(GLOBAL unsigned short*)to = pack.word[0];
  if (bytes == 1) *(GLOBAL u8*)to = pack.word[0];
}

// read_T gives the element at an offset. load_T and store_T move one aligned vector of `count` elements, a constant
// power of two.
#define DEFINE_VECTOR_ACCESS(T)                                                                                   \
  FUNC float read_##T(GLOBAL const T* data, index_t offset) { return widen_##T(data[offset]); }                   \
  FUNC void unpack_##T(float* x, Pack pack, const int count) {                                                    \
    UNROLL                                                                                                        \
    for (int i = 0; i < count; ++i) x[i] = element_##T(pack.word[i * sizeof(T) / 4], i % (4 / sizeof(T)));        \
  }                                                                                                               \
  FUNC void load_##T(float* x, GLOBAL const T* from, const int count) {                                           \
    unpack_##T(x, load_pack(from, count * sizeof(T)), count);                                                     \
  }                                                                                                               \
  FUNC void store_##T(GLOBAL T* to, const float* x, const int count) {                                            \
    Pack pack = {{0}};                                                                                            \
    UNROLL                                                                                                        \
    for (int i = 0; i < count; i += 4 / sizeof(T)) {                                                              \
      const float part[4] = {x[i], x[min(i + 1, count - 1)], x[min(i + 2, count - 1)], x[min(i + 3, count - 1)]}; \
      pack.word[i * sizeof(T) / 4] = word_##T(part);                                                              \
    }                                                                                                             \
    store_pack(to, pack, count * sizeof(T));                                                                      \
  }
// These do the same for a type that is a macro, such as SRC_T.
#define WIDEN(T, x) JOIN(widen_, T)(x)
#define READ(T, data, offset) JOIN(read_, T)(data, offset)
#define NARROW(T, x) JOIN(narrow_, T)(x)
#define UNPACK(T, x, pack, count) JOIN(unpack_, T)(x, pack, count)
#define LOAD(T, x, from, count) JOIN(load_, T)(x, from, count)
#define STORE(T, to, x, count) JOIN(store_, T)(to, x, count)

FUNC float widen_f32(f32 x) { return x; }
FUNC f32 narrow_f32(float x) { return x; }
FUNC float element_f32(u32 word, const int i) { return float_from_bits(word); }
FUNC u32 word_f32(const float* x) { return bits_of(x[0]); }
DEFINE_VECTOR_ACCESS(f32)

DEFINE_VECTOR_ACCESS(f16)

FUNC float widen_bf16(bf16 x) { return float_from_bits((u32)x << 16); }
FUNC float element_bf16(u32 word, const int i) { return float_from_bits(i == 0 ? word << 16 : word & 0xffff0000); }
DEFINE_VECTOR_ACCESS(bf16)

FUNC float widen_s32(s32 x) { return (float)x; }
FUNC s32 saturate_s32(s64 x) { return (s32)max((s64)-2147483648, min(x, (s64)2147483647)); }
FUNC float element_s32(u32 word, const int i) { return (float)(s32)word; }
FUNC u32 word_s32(const float* x) { return narrow_s32(x[0]); }
DEFINE_VECTOR_ACCESS(s32)

FUNC u32 word_of_bytes(u8 a, u8 b, u8 c, u8 d) { return a | (u32)b << 8 | (u32)c << 16 | (u32)d << 24; }
#ifdef PACKS_BYTES
#define WORD_OF_INTEGERS(T, x) push_##T(push_##T(0, x[2], x[3]), x[0], x[1])
#else
#define WORD_OF_INTEGERS(T, x) word_of_bytes(narrow_##T(x[0]), narrow_##T(x[1]), narrow_##T(x[2]), narrow_##T(x[3]))
#endif

FUNC float widen_s8(s8 x) { return (float)x; }
FUNC s8 narrow_s8(float x) { return (s8)max(-128, min(narrow_s32(x), 127)); }
FUNC s8 saturate_s8(s64 x) { return (s8)max((s64)-128, min(x, (s64)127)); }
FUNC float element_s8(u32 word, const int i) { return (float)(s8)(word >> 8 * i); }
FUNC u32 word_s8(const float* x) { return WORD_OF_INTEGERS(s8, x); }
DEFINE_VECTOR_ACCESS(s8)

FUNC float widen_u8(u8 x) { return (float)x; }
FUNC u8 narrow_u8(float x) { return (u8)max(0, min(narrow_s32(x), 255)); }
FUNC u8 saturate_u8(s64 x) { return (u8)max((s64)0, min(x, (s64)255)); }
FUNC float element_u8(u32 word, const int i) { return (float)(u8)(word >> 8 * i); }
FUNC u32 word_u8(const float* x) { return WORD_OF_INTEGERS(u8, x); }
DEFINE_VECTOR_ACCESS(u8)
