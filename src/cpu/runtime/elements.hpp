// Reading and writing single elements of any type. Every type fits a double exactly.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "common/tensor/tensor.hpp"
#include "cpu/runtime/narrow.hpp"

namespace anydnn::impl::cpu {

struct Half {
  uint16_t bits;

  // Rounds to nearest even, and overflows to infinity.
  static Half from(float value) {
    const auto sign = static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16 & 0x8000);
    const float size = std::fabs(value);
    uint32_t rest = std::bit_cast<uint32_t>(size);
    if (std::isnan(value)) {
      rest = 0x7e00;
    } else if (size >= 65520) {
      rest = 0x7c00;
    } else if (size < 0x1p-14F) {
      rest = static_cast<uint32_t>(std::nearbyint(size * 0x1p24F));  // A subnormal counts units of 2^-24.
    } else {
      rest = (rest - ((127 - 15) << 23) + 0xfff + (rest >> 13 & 1)) >> 13;
    }
    return {static_cast<uint16_t>(sign | rest)};
  }

  operator float() const {
    const uint32_t rest = bits & 0x7fffU;
    uint32_t wide = (rest << 13) + ((127 - 15) << 23);
    if (rest >= 0x7c00) wide |= 0x7f800000;
    if (rest < 0x400) wide = std::bit_cast<uint32_t>(static_cast<float>(rest) * 0x1p-24F);
    return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
  }
};

struct BFloat16 {
  uint16_t bits;

  static BFloat16 from(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    return {static_cast<uint16_t>(std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
  }
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// Calls visit(T()) with the C++ type that stores `type`, which is not narrow.
template <class Visit>
decltype(auto) with_type(DataType type, Visit visit) {
  switch (type) {
    case DataType::f16: return visit(Half{});
    case DataType::bf16: return visit(BFloat16{});
    case DataType::f64: return visit(0.0);
    case DataType::s32: return visit(int32_t{0});
    case DataType::s8: return visit(int8_t{0});
    case DataType::u8: return visit(uint8_t{0});
    case DataType::f32: return visit(0.0F);
    default: break;
  }
  fail(anydnn_runtime_error, "a kernel was given elements of the type {}", type);
}

// Rounds to nearest even. Integers saturate, and NaN gives them 0.
template <class T>
T convert(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    return std::isnan(value) ? 0
                             : static_cast<T>(std::nearbyint(std::clamp<double>(value, Limits::min(), Limits::max())));
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    return T::from(static_cast<float>(value));
  }
}

// Returns the nearest value of f16 or bf16 that is no farther from 0.
inline float toward_zero(DataType type, float value) {
  const auto truncated = [&](auto nearest) -> float {
    if (std::fabs(nearest) > std::fabs(value)) --nearest.bits;
    return nearest;
  };
  return type == DataType::f16 ? truncated(Half::from(value)) : truncated(BFloat16::from(value));
}

inline double load(DataType type, const void* data, int64_t offset) {
  if (is_narrow(type)) return load_narrow(type, data, offset);
  return with_type(type, [&]<class T>(T) -> double { return static_cast<const T*>(data)[offset]; });
}

inline void store(DataType type, void* data, int64_t offset, double value) {
  if (is_narrow(type)) return store_narrow(type, data, offset, static_cast<float>(value));
  with_type(type, [&]<class T>(T) { static_cast<T*>(data)[offset] = convert<T>(value); });
}

}  // namespace anydnn::impl::cpu
