// Reads vectors of weights as they are stored, for streaming.hpp.
#pragma once

#include "cpu/simd/conversion.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// A Reader gives (weights - zero_point) * scale, with the lanes in an order of its own. `offset` counts elements.
template <DataType kType, bool kLooksUp = bits_of(kType) == 4 && kLanes == 16>
struct Reader {
  static HWY_INLINE Vector to_own_order(Vector x) { return x; }
  static HWY_INLINE Vector from_own_order(Vector x) { return x; }

  static HWY_INLINE Vector stored(const std::byte* data, uint64_t offset) {
    using enum memory::data_type;
    if constexpr (impl::is_narrow(kType)) return load_narrow_vector<kType>(data, static_cast<int64_t>(offset));
    if constexpr (kType == f32) return load(reinterpret_cast<const float*>(data) + offset);
    if constexpr (kType == f16) return load_as_floats(kFloats, reinterpret_cast<const Half*>(data) + offset);
    if constexpr (kType == bf16) return load_as_floats(kFloats, reinterpret_cast<const BFloat16*>(data) + offset);
    if constexpr (kType == s8) return load_as_floats(kFloats, reinterpret_cast<const int8_t*>(data) + offset);
    return load_as_floats(kFloats, reinterpret_cast<const uint8_t*>(data) + offset);
  }

  HWY_INLINE void set(float own_zero_point, float own_scale) {
    zero_point = splat(own_zero_point);
    scale = splat(own_scale);
  }
  HWY_INLINE Vector real(const std::byte* data, uint64_t offset) const {
    const Vector q = stored(data, offset);
    if constexpr (bits_of(kType) > 8) return q;
    return (is_integer(kType) ? q - zero_point : q) * scale;
  }

  Vector zero_point, scale;
};

#if HWY_TARGET == HWY_AVX3
// A vector holds the values of all 16 codes, so one permutation converts them. Eight bytes of codes are broadcast,
// which leaves the first eight codes to the even lanes and the others to the odd ones.
template <DataType kType>
struct Reader<kType, true> {
  static HWY_INLINE Vector to_own_order(Vector x) {
    return {_mm512_permutexvar_ps(_mm512_setr_epi32(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15), x.raw)};
  }
  static HWY_INLINE Vector from_own_order(Vector x) {
    return {_mm512_permutexvar_ps(_mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15), x.raw)};
  }

  static HWY_INLINE Vector stored(const std::byte* data, uint64_t offset) {
    return look_up(all_values(), data, offset);
  }
  HWY_INLINE void set(float zero_point, float scale) { table = (all_values() - splat(zero_point)) * splat(scale); }
  HWY_INLINE Vector real(const std::byte* data, uint64_t offset) const { return look_up(table, data, offset); }

  Vector table;

 private:
  static HWY_INLINE Vector all_values() {
    if constexpr (kType == DataType::u4) return {_mm512_setr_ps(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)};
    if constexpr (kType == DataType::s4)
      return {_mm512_setr_ps(0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1)};
    return {_mm512_setr_ps(0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.F, -0.5F, -1, -1.5F, -2, -3, -4, -6)};
  }
  static HWY_INLINE Vector look_up(Vector values, const std::byte* data, uint64_t offset) {
    int64_t codes = 0;
    std::memcpy(&codes, data + offset / 2, sizeof codes);
    const __m512i shifts = _mm512_setr_epi32(0, 0, 4, 4, 8, 8, 12, 12, 16, 16, 20, 20, 24, 24, 28, 28);
    return {_mm512_permutexvar_ps(_mm512_srlv_epi32(_mm512_set1_epi64(codes), shifts), values.raw)};
  }
};
#endif

// This is a copy of the last elements of a line, which are fewer than a vector has. Zeros follow them.
template <DataType kType>
struct LastElements {
  HWY_NOINLINE LastElements(const std::byte* data, int64_t offset, int64_t count) {
    std::memcpy(bytes, data + bytes_for(kType, offset), bytes_for(kType, count));
  }
  alignas(64) std::byte bytes[kLanes * sizeof(float)] = {};
};

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
