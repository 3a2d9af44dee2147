// Conversions between the bits of PTX's types and the host's numbers.
#pragma once

#include <bit>
#include <cmath>

#include "emulator/ptx.hpp"

namespace emulator {

// Returns the integer in the low bits, with or without its sign.
inline uint64_t extended(uint64_t x, Type type) {
  const int unused = 64 - type.bits;
  return type.kind == Type::signed_integer ? static_cast<int64_t>(x << unused) >> unused : x << unused >> unused;
}

inline float as_float(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
inline uint64_t as_bits(float x) { return std::bit_cast<uint32_t>(x); }

// Returns the value of a floating-point type in the low bits. The tensor cores ignore what tf32 has no room for.
float widen(uint64_t bits, Type::Kind kind);
// Rounds to the nearest value of such a type, and ties to even. With `saturates`, no finite value becomes infinite.
uint64_t narrow(double x, Type::Kind kind, bool saturates = false);

}  // namespace emulator
