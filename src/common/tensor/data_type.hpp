// The one table of data types. Code asks it about a type, and never infers the type from its size.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "common/util/arithmetic.hpp"

namespace anydnn::impl {

using DataType = memory::data_type;

enum class NumberClass { none, real, signed_integer, unsigned_integer };

struct DataTypeInfo {
  DataType type;
  const char* name;
  int bits;
  NumberClass number_class;
  int exponent_bits, mantissa_bits;  // They are 0 for an integer.
  double lowest;                     // This is the least finite value.
};

// The rows are in the order of the enumeration.
inline constexpr std::array kDataTypes = std::to_array<DataTypeInfo>({
    {DataType::undef, "undef", 0, NumberClass::none, 0, 0, 0},
    {DataType::f16, "f16", 16, NumberClass::real, 5, 10, -65504},
    {DataType::bf16, "bf16", 16, NumberClass::real, 8, 7, -0x1.fep127},
    {DataType::f32, "f32", 32, NumberClass::real, 8, 23, std::numeric_limits<float>::lowest()},
    {DataType::f64, "f64", 64, NumberClass::real, 11, 52, std::numeric_limits<double>::lowest()},
    {DataType::s32, "s32", 32, NumberClass::signed_integer, 0, 0, -0x1p31},
    {DataType::s8, "s8", 8, NumberClass::signed_integer, 0, 0, -128},
    {DataType::u8, "u8", 8, NumberClass::unsigned_integer, 0, 0, 0},
    {DataType::f8_e5m2, "f8_e5m2", 8, NumberClass::real, 5, 2, -57344},
    {DataType::f8_e4m3, "f8_e4m3", 8, NumberClass::real, 4, 3, -448},
    {DataType::e8m0, "e8m0", 8, NumberClass::real, 8, 0, 0x1p-127},
    {DataType::f4_e2m1, "f4_e2m1", 4, NumberClass::real, 2, 1, -6},
    {DataType::s4, "s4", 4, NumberClass::signed_integer, 0, 0, -8},
    {DataType::u4, "u4", 4, NumberClass::unsigned_integer, 0, 0, 0},
    {DataType::s64, "s64", 64, NumberClass::signed_integer, 0, 0, -0x1p63},
});
static_assert([] {
  for (size_t i = 0; i < kDataTypes.size(); ++i) {
    if (static_cast<size_t>(kDataTypes[i].type) != i) return false;
  }
  return true;
}());

// A number that is no member of the enumeration has no bits, like undef.
constexpr DataTypeInfo info_of(DataType type) {
  const auto index = static_cast<size_t>(type);
  return index < kDataTypes.size() ? kDataTypes[index] : DataTypeInfo{type, "unknown", 0, NumberClass::none, 0, 0, 0};
}

constexpr int bits_of(DataType type) { return info_of(type).bits; }
constexpr double lowest_value(DataType type) { return info_of(type).lowest; }
constexpr bool is_real(DataType type) { return info_of(type).number_class == NumberClass::real; }
constexpr bool is_integer(DataType type) { return bits_of(type) > 0 && !is_real(type); }
constexpr bool is_int8(DataType type) { return is_integer(type) && bits_of(type) == 8; }
constexpr bool is_half(DataType type) { return is_real(type) && bits_of(type) == 16; }

// Returns the bytes that so many elements take, rounded up. This is right for types of less than a byte too.
constexpr int64_t bytes_for(DataType type, int64_t count) { return div_up(count * bits_of(type), 8); }

// Returns the bytes of one element. Code that has not opted in to a type of less than a byte fails here.
inline int64_t size_of(DataType type) {
  if (bits_of(type) % 8 != 0) fail(anydnn_runtime_error, "{} has no size in whole bytes", type);
  return bits_of(type) / 8;
}

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DataType> types) {
    for (const DataType type : types) bits_ |= uint64_t{1} << static_cast<int>(type);
  }
  static constexpr TypeSet all() { return TypeSet(~uint64_t{0}); }
  constexpr bool contains(DataType type) const { return (bits_ >> static_cast<int>(type) & 1) != 0; }
  bool operator==(const TypeSet&) const = default;
  constexpr TypeSet operator|(TypeSet other) const { return TypeSet(bits_ | other.bits_); }

 private:
  constexpr explicit TypeSet(uint64_t bits) : bits_(bits) {}
  uint64_t bits_ = 0;
};

// Every kernel loads and stores these. An implementation opts in to any other type.
inline constexpr TypeSet kCommonTypes{DataType::f16, DataType::bf16, DataType::f32,
                                      DataType::s32, DataType::s8,   DataType::u8};

// Only the reorders and the kernels that stream weights read these. The others get them converted.
inline constexpr TypeSet kNarrowTypes{DataType::f8_e5m2, DataType::f8_e4m3, DataType::e8m0,
                                      DataType::f4_e2m1, DataType::s4,      DataType::u4};
constexpr bool is_narrow(DataType type) { return kNarrowTypes.contains(type); }

}  // namespace anydnn::impl
