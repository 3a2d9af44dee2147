// The narrow types, as vectors. common/formulas/narrow_types.h defines their codes.
#pragma once

#include <cstring>

#include "cpu/runtime/narrow.hpp"
#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

#if HWY_TARGET != HWY_SCALAR
// Returns neighbouring nibbles, each in the top bits of its lane.
HWY_INLINE Ints load_nibbles(const uint8_t* from) {
  alignas(64) static constexpr int32_t kShifts[] = {28, 24, 20, 16, 12, 8, 4, 0, 28, 24, 20, 16, 12, 8, 4, 0};
  alignas(64) static constexpr int32_t kWords[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
  std::conditional_t<(kLanes > 8), int64_t, int32_t> all = 0;
  std::memcpy(&all, from, kLanes / 2);
  Ints words = hn::BitCast(kInts, hn::Set(hn::ScalableTag<decltype(all)>(), all));
  if constexpr (kLanes > 8) words = hn::TableLookupLanes(words, hn::SetTableIndices(kInts, kWords));
  return words << hn::Load(kInts, kShifts);
}

// Both kinds of fp8 are an f16 once their bits are in place, e4m3 but for a factor.
template <DataType kType>
HWY_INLINE Vector load_fp8(const uint8_t* from) {
  const hn::Rebind<int16_t, decltype(kFloats)> shorts;
  const hn::Rebind<hwy::float16_t, decltype(kFloats)> halves;
  const auto codes =
      hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<int8_t, decltype(kFloats)>(), reinterpret_cast<const int8_t*>(from)));
  if constexpr (kType == DataType::f8_e5m2) return hn::PromoteTo(kFloats, hn::BitCast(halves, hn::ShiftLeft<8>(codes)));
  const auto bits = hn::AndNot(hn::Set(shorts, 0x4000), hn::ShiftLeft<7>(codes));
  const Vector x = hn::PromoteTo(kFloats, hn::BitCast(halves, bits)) * splat(256);
  return hn::IfThenElse(hn::Abs(x) > splat(448), splat(NAN), x);
}
#endif

// Returns the elements from `offset` on. For 4 bits that must be even, unless a vector has one lane.
template <DataType kType>
HWY_INLINE Vector load_narrow_vector(const void* data, int64_t offset) {
#if HWY_TARGET == HWY_SCALAR
  return splat(load_narrow(kType, data, offset));
#else
  const uint8_t* from = static_cast<const uint8_t*>(data) + (offset >> (bits_of(kType) == 4 ? 1 : 0));
  const hn::RebindToUnsigned<decltype(kInts)> words;
  if constexpr (kType == DataType::s4) {
    return hn::ConvertTo(kFloats, hn::ShiftRight<28>(load_nibbles(from)));
  } else if constexpr (kType == DataType::u4) {
    return hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::ShiftRight<28>(hn::BitCast(words, load_nibbles(from)))));
  } else if constexpr (kType == DataType::f4_e2m1) {
    // Read as if all codes were normal, 0 and 0.5 come out as 0.5 and 0.75.
    const Ints codes = load_nibbles(from);
    const Vector normal =
        hn::BitCast(kFloats, (hn::ShiftRight<6>(codes) & hn::Set(kInts, 7 << 22)) + hn::Set(kInts, 126 << 23));
    return hn::CopySignToAbs(hn::Min(normal, fma(2, normal, splat(-1))), hn::BitCast(kFloats, codes));
  } else if constexpr (kType == DataType::e8m0) {
    const Ints codes = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, decltype(kInts)>(), from));
    const auto is_extreme = hn::Or(codes == hn::Zero(kInts), codes == hn::Set(kInts, 255));
    return hn::BitCast(kFloats, hn::ShiftLeft<23>(codes) | hn::IfThenElseZero(is_extreme, hn::Set(kInts, 0x400000)));
  } else {
    return load_fp8<kType>(from);
  }
#endif
}

// Loads the whole vectors at the start of a row, and returns how many elements those are.
template <DataType kType>
int64_t load_narrow_vectors(const void* data, int64_t offset, int64_t count, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(load_narrow_vector<kType>(data, offset + i), to + i);
  return i;
}

inline void load_narrow_matrix(const Strided& from, const Floats& to) {
  for (int64_t r = 0; r < to.rows; ++r) {
    const int64_t offset = from.first + r * from.row_stride;
    int64_t c = 0;
#define ANYDNN_CASE(name) \
  if (from.type == DataType::name) c = load_narrow_vectors<DataType::name>(from.data, offset, to.columns, to.row(r));
    if (from.column_stride == 1 && offset * bits_of(from.type) % 8 == 0) {
      ANYDNN_NARROW_TYPES(ANYDNN_CASE)
    }
#undef ANYDNN_CASE
    if (from.column_stride == 0)
      c = std::fill_n(to.row(r), to.columns, load_narrow(from.type, from.data, offset)) - to.row(r);
    for (; c < to.columns; ++c) to.row(r)[c] = load_narrow(from.type, from.data, offset + c * from.column_stride);
  }
}

inline void store_narrow_matrix(const Floats& from, const Strided& to) {
  const bool has_pairs = bits_of(to.type) == 4 && to.column_stride == 1;
  for (int64_t r = 0; r < from.rows; ++r) {
    const float* row = from.row(r);
    for (int64_t c = 0; c < from.columns; ++c) {
      const int64_t offset = to.first + r * to.row_stride + c * to.column_stride;
      if (has_pairs && offset % 2 == 0 && c + 1 < from.columns) {
        static_cast<uint8_t*>(to.data)[offset / 2] =
            static_cast<uint8_t>(code_of(to.type, row[c]) | code_of(to.type, row[c + 1]) << 4);
        ++c;
      } else {
        store_narrow(to.type, to.data, offset, row[c]);
      }
    }
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
