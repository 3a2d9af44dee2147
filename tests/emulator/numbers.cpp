#include "emulator/numbers.hpp"

#include <algorithm>
#include <array>

namespace emulator {
namespace {

struct Format {
  int exponent_bits, fraction_bits;
  uint32_t largest;  // This is the code of the largest finite value.

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }
};

Format format_of(Type::Kind kind) {
  if (kind == Type::f16) return {5, 10, 0x7bff};
  if (kind == Type::bf16) return {8, 7, 0x7f7f};
  return kind == Type::e4m3 ? Format{4, 3, 0x7e} : Format{5, 2, 0x7b};
}

std::vector<float> values_of(Type::Kind kind) {
  const Format f = format_of(kind);
  std::vector<float> values(size_t{2} * f.sign());
  for (uint32_t code = 0; code < f.sign(); ++code) {
    const int exponent = static_cast<int>(code >> f.fraction_bits);
    const auto digits = static_cast<float>(code % (1U << f.fraction_bits) + (exponent > 0 ? 1U << f.fraction_bits : 0));
    values[code] = code <= f.largest ? std::ldexp(digits, std::max(exponent, 1) - f.bias() - f.fraction_bits)
                   : code == f.largest + 1 && kind != Type::e4m3 ? INFINITY
                                                                 : NAN;
    values[f.sign() + code] = -values[code];
  }
  return values;
}

}  // namespace

float widen(uint64_t bits, Type::Kind kind) {
  static const std::array kTables{values_of(Type::f16), values_of(Type::bf16), values_of(Type::e4m3),
                                  values_of(Type::e5m2)};
  if (kind < Type::f16) return as_float(kind == Type::tf32 ? bits & ~uint64_t{0x1fff} : bits);
  const std::vector<float>& table = kTables[kind - Type::f16];
  return table[bits & (table.size() - 1)];
}

uint64_t narrow(double x, Type::Kind kind, bool saturates) {
  if (kind == Type::f32) return as_bits(static_cast<float>(x));
  const Format f = format_of(kind);
  if (std::isnan(x)) return f.sign() - 1;
  const int exponent = std::clamp(std::ilogb(x), 1 - f.bias(), f.bias() + 2);
  const double code = std::nearbyint(std::ldexp(std::abs(x), f.fraction_bits - exponent)) +
                      ((exponent + f.bias() - 1) << f.fraction_bits);
  return static_cast<uint64_t>(std::min<double>(code, f.largest + (saturates ? 0 : 1))) |
         (std::signbit(x) ? f.sign() : 0);
}

}  // namespace emulator
