// Reading and writing single elements of the narrow types. Offsets count elements, and an even one is a low nibble.
#pragma once

#include <atomic>
#include <bit>
#include <cmath>

#include "common/tensor/data_type.hpp"

namespace anydnn::impl::cpu {

namespace codes {
using std::rint;
using u32 = uint32_t;
inline u32 bits_of(float x) { return std::bit_cast<u32>(x); }
inline float float_from_bits(u32 bits) { return std::bit_cast<float>(bits); }
#define FUNC inline
#include "common/formulas/narrow_types.h"
#undef FUNC
}  // namespace codes

#define ANYDNN_NARROW_TYPES(X) X(f8_e5m2) X(f8_e4m3) X(e8m0) X(f4_e2m1) X(s4) X(u4)

inline float load_narrow(DataType type, const void* data, int64_t offset) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  const uint32_t code = bits_of(type) == 8 ? bytes[offset] : bytes[offset / 2] >> (offset % 2 * 4) & 15;
#define ANYDNN_CASE(name) \
  case DataType::name: return codes::value_##name(code);
  switch (type) {
    ANYDNN_NARROW_TYPES(ANYDNN_CASE)
    default: return 0;
  }
#undef ANYDNN_CASE
}

inline uint8_t code_of(DataType type, float value) {
#define ANYDNN_CASE(name) \
  case DataType::name: return static_cast<uint8_t>(codes::code_##name(value));
  switch (type) {
    ANYDNN_NARROW_TYPES(ANYDNN_CASE)
    default: return 0;
  }
#undef ANYDNN_CASE
}

// Another thread may be writing the other half of a byte.
inline void store_narrow(DataType type, void* data, int64_t offset, float value) {
  auto* bytes = static_cast<uint8_t*>(data);
  if (bits_of(type) == 8) {
    bytes[offset] = code_of(type, value);
    return;
  }
  const std::atomic_ref byte(bytes[offset / 2]);
  const int64_t shift = offset % 2 * 4;
  byte.fetch_and(static_cast<uint8_t>(~(15 << shift)), std::memory_order_relaxed);
  byte.fetch_or(static_cast<uint8_t>(code_of(type, value) << shift), std::memory_order_relaxed);
}

}  // namespace anydnn::impl::cpu
