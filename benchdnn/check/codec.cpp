#include "check/codec.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace bench {
namespace {

// Rounds to `digits` significant bits, in a format whose normal numbers go from 2^min_exponent to `largest`. What is
// larger becomes `overflow`.
double round_real(double value, int digits, int min_exponent, double largest, double overflow = HUGE_VAL) {
  if (!std::isfinite(value)) return std::isnan(value) ? value : std::copysign(overflow, value);
  const int exponent = std::max(static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7ff) - 1023, min_exponent);
  // A sum with this has the wanted last digit, so the addition does the rounding.
  const auto magnet = std::bit_cast<double>(static_cast<uint64_t>(std::min(exponent, 256) - digits + 53 + 1023) << 52);
  const double rounded = (std::fabs(value) + magnet) - magnet;
  return std::copysign(rounded > largest ? overflow : rounded, value);
}

// Scaling by 2^-112 gives a float whose upper exponent bits are 0, and whose rest is the f16, subnormals included.
uint16_t half_bits(double value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  return sign | std::bit_cast<uint32_t>(static_cast<float>(std::fabs(value) * 0x1p-112)) >> 13;
}

double half_value(uint16_t bits) {
  const uint32_t rest = bits & 0x7fff;
  const double size = rest < 0x7c00 ? std::bit_cast<float>(rest << 13) * 0x1p112 : rest == 0x7c00 ? HUGE_VAL : NAN;
  return bits == rest ? size : -size;
}

// These list the values of the codes without a sign, in ascending order.
constexpr std::array kE2m1{0., 0.5, 1., 1.5, 2., 3., 4., 6.};
constexpr std::array<double, 127> kE4m3 = [] {
  std::array<double, 127> values{};
  double step = 0x1p-9;
  for (size_t code = 1; code < values.size(); ++code) {
    values[code] = values[code - 1] + step;
    if (code >= 16 && code % 8 == 0) step *= 2;
  }
  return values;
}();

// The code after the last of the table is NaN, and the bit above that the sign.
template <size_t kCount>
uint8_t code_in(const std::array<double, kCount>& table, double value) {
  const size_t code = std::isnan(value) ? kCount : std::ranges::lower_bound(table, std::fabs(value)) - table.begin();
  return static_cast<uint8_t>(code + (std::signbit(value) ? std::bit_ceil(kCount) : 0));
}

template <size_t kCount>
double value_in(const std::array<double, kCount>& table, size_t code) {
  const size_t rest = code % std::bit_ceil(kCount);
  return (rest < kCount ? table[rest] : NAN) * (rest == code ? 1 : -1);
}

template <class T>
void put(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
T get(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace

bool is_integer(DataType type) {
  using enum anydnn::memory::data_type;
  return type == s64 || type == s32 || type == s8 || type == u8 || type == s4 || type == u4;
}

bool is_small_float(DataType type) { return !is_integer(type) && bits_of(type) <= 8; }

int bits_of(DataType type) {
  const bool is_nibble = type == DataType::s4 || type == DataType::u4 || type == DataType::f4_e2m1;
  return is_nibble ? 4 : 8 * static_cast<int>(anydnn::memory::data_type_size(type));
}

double round_to(DataType type, double value) {
  const auto saturate = [&](double low, double high) {
    return std::isnan(value) ? 0 : std::rint(std::clamp(value, low, high)) + 0.;  // never -0
  };
  switch (type) {
    case DataType::f16: return round_real(value, 11, -14, 65504);
    case DataType::bf16: return round_real(value, 8, -126, 0x1.fep127);
    case DataType::f32: return static_cast<float>(value);
    case DataType::f8_e5m2: return round_real(value, 3, -14, 57344);
    case DataType::f8_e4m3: return round_real(value, 4, -6, 448, NAN);
    case DataType::f4_e2m1: return std::isnan(value) ? 6 : round_real(value, 2, 0, 6, 6);
    case DataType::e8m0: return std::isfinite(value) ? std::exp2(std::max(std::logb(value), -127.)) : NAN;
    case DataType::s32: return saturate(-0x1p31, 0x1p31 - 1);
    case DataType::s8: return saturate(-128, 127);
    case DataType::u8: return saturate(0, 255);
    case DataType::s4: return saturate(-8, 7);
    case DataType::u4: return saturate(0, 15);
    case DataType::s64:
    case DataType::f64:
    case DataType::undef: break;
  }
  return value;
}

void encode(DataType type, double value, std::byte* to) {
  switch (type) {
    case DataType::f16: return put(to, half_bits(value));
    case DataType::bf16: return put<uint16_t>(to, std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16);
    case DataType::f32: return put(to, static_cast<float>(value));
    case DataType::f8_e5m2: return put<uint8_t>(to, half_bits(value) >> 8);
    case DataType::f8_e4m3: return put(to, code_in(kE4m3, value));
    case DataType::f4_e2m1: return put(to, code_in(kE2m1, value));
    case DataType::e8m0: return put<uint8_t>(to, std::isnan(value) ? 255 : std::max(std::ilogb(value), -127) + 127);
    case DataType::s64: return put(to, static_cast<int64_t>(value));
    case DataType::s32: return put(to, static_cast<int32_t>(round_to(type, value)));
    case DataType::s8: return put(to, static_cast<int8_t>(value));
    case DataType::u8: return put(to, static_cast<uint8_t>(value));
    case DataType::s4:
    case DataType::u4: return put<uint8_t>(to, static_cast<int>(value) & 15);
    case DataType::f64:
    case DataType::undef: return put(to, value);
  }
}

double decode(DataType type, const std::byte* from) {
  const auto byte = get<uint8_t>(from);
  switch (type) {
    case DataType::f16: return half_value(get<uint16_t>(from));
    case DataType::bf16: return std::bit_cast<float>(uint32_t{get<uint16_t>(from)} << 16);
    case DataType::f32: return get<float>(from);
    case DataType::f8_e5m2: return half_value(byte << 8);
    case DataType::f8_e4m3: return value_in(kE4m3, byte);
    case DataType::f4_e2m1: return value_in(kE2m1, byte % 16);
    case DataType::e8m0: return byte == 255 ? NAN : std::exp2(byte - 127);
    case DataType::s64: return static_cast<double>(get<int64_t>(from));
    case DataType::s32: return get<int32_t>(from);
    case DataType::s8: return get<int8_t>(from);
    case DataType::u8: return byte;
    case DataType::s4: return (byte + 8) % 16 - 8;
    case DataType::u4: return byte % 16;
    case DataType::f64:
    case DataType::undef: break;
  }
  return get<double>(from);
}

}  // namespace bench
