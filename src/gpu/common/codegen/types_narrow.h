// The narrow types, for the kernels that meet one. Those of 8 bits have all that types.h describes. Those of 4 bits
// have no address of their own: a pointer to them counts bytes, and read_T, code_T and unpack_T are all that they have.
#pragma once

#include "common/formulas/narrow_types.h"

#define DEFINE_BYTE_TYPE(T)                                                                 \
  typedef unsigned char T;                                                                  \
  FUNC float widen_##T(T x) { return value_##T(x); }                                        \
  FUNC T narrow_##T(float x) { return code_##T(x); }                                        \
  FUNC float element_##T(u32 word, const int i) { return value_##T(word >> 8 * i & 0xff); } \
  FUNC u32 word_##T(const float* x) {                                                       \
    return word_of_bytes(code_##T(x[0]), code_##T(x[1]), code_##T(x[2]), code_##T(x[3]));   \
  }                                                                                         \
  DEFINE_VECTOR_ACCESS(T)

#define DEFINE_NIBBLE_TYPE(T)                                                             \
  typedef unsigned char T;                                                                \
  FUNC float read_##T(GLOBAL const T* data, uindex_t offset) {                            \
    return value_##T(data[offset / 2] >> offset % 2 * 4 & 15);                            \
  }                                                                                       \
  FUNC void unpack_##T(float* x, Pack pack, const int count) {                            \
    UNROLL                                                                                \
    for (int i = 0; i < count; ++i) x[i] = value_##T(pack.word[i / 8] >> i % 8 * 4 & 15); \
  }

// A Pack has these as bytes.
#define as_f8_e5m2 as_u8
#define as_f8_e4m3 as_u8

DEFINE_BYTE_TYPE(f8_e5m2)
DEFINE_BYTE_TYPE(f8_e4m3)
DEFINE_BYTE_TYPE(e8m0)
DEFINE_NIBBLE_TYPE(f4_e2m1)
DEFINE_NIBBLE_TYPE(s4)
DEFINE_NIBBLE_TYPE(u4)
