// Narrow factors as the words of the GEMM kernel.
#pragma once

#include <cstring>

#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

inline void interleave(const Floats& from, int per_word, const Floats& to) {
  const int bits = 32 / per_word;
  const Ints mask = hn::Set(kInts, (1 << bits) - 1);
  for (int64_t r = 0; r < from.rows; r += per_word) {
    for (int64_t c = 0; c < from.columns; c += kLanes) {
      Ints word = hn::Zero(kInts);
      for (int i = 0; i < per_word && r + i < from.rows; ++i) {
        const Ints value = hn::ConvertTo(kInts, load(from.row(r + i) + c));
        word = word | hn::ShiftLeftSame(value & mask, i * bits);
      }
      store(hn::BitCast(kFloats, word), to.row(r / per_word) + c);
    }
  }
}

inline void interleave_bfloats(const Floats& from, const Floats& to) {
  const hn::RebindToUnsigned<decltype(kFloats)> words;
  for (int64_t r = 0; r < from.rows; r += 2) {
    for (int64_t c = 0; c < from.columns; c += kLanes) {
      const auto low = hn::ShiftRight<16>(hn::BitCast(words, load(from.row(r) + c)));
      const auto high = hn::BitCast(words, r + 1 < from.rows ? load(from.row(r + 1) + c) : zeros());
      store(hn::BitCast(kFloats, low | high), to.row(r / 2) + c);
    }
  }
}

#if HWY_TARGET == HWY_AVX2
// Two products of a u8 and an s8 fit 16 bits if the two s8 add up to at most 128 either way, as their halves always do.
template <int kVectors>
int64_t split_rows(const __m256i* from, int64_t rows, __m256i* to, int32_t* repeated) {
  int64_t count = 0;
  for (int64_t r = 0; r < rows; ++r) {
    __m256i largest = _mm256_setzero_si256();
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const __m256i weights = _mm256_loadu_si256(from + r * kVectors + v);
      _mm256_storeu_si256(to + r * kVectors + v, weights);
      largest = _mm256_max_epi16(largest, _mm256_abs_epi16(_mm256_maddubs_epi16(_mm256_set1_epi8(1), weights)));
    }
    repeated[count] = static_cast<int32_t>(r);
    count += _mm256_movemask_epi8(_mm256_cmpgt_epi16(largest, _mm256_set1_epi16(128))) != 0 ? 1 : 0;
  }
  repeated[count] = -1;
  const __m256i sign = _mm256_set1_epi8(-128);
  for (int64_t i = 0; i < count * kVectors; ++i) {
    __m256i* place = to + repeated[i / kVectors] * kVectors + i % kVectors;
    const __m256i weights = _mm256_loadu_si256(place);
    const __m256i half = _mm256_xor_si256(_mm256_avg_epu8(_mm256_xor_si256(weights, sign), sign), sign);
    _mm256_storeu_si256(place, half);
    _mm256_storeu_si256(to + rows * kVectors + i, _mm256_sub_epi8(weights, half));
  }
  return count;
}

inline int64_t split_quads(const void* from, const Floats& to, int32_t* repeated) {
  return (to.columns > kLanes ? split_rows<2> : split_rows<1>)(static_cast<const __m256i*>(from), to.rows,
                                                               reinterpret_cast<__m256i*>(to.data), repeated);
}
#else
constexpr decltype(Kernels::split_quads) split_quads = nullptr;
#endif

// The rest of a last word meets weights of 0, and must be no NaN. A row may start inside a word.
inline void copy_words(const Rows<const std::byte>& from, const Rows<std::byte>& to) {
  constexpr int64_t kWordBytes = sizeof(float);
  const auto skipped = static_cast<int64_t>(reinterpret_cast<uintptr_t>(to.data) % kWordBytes);
  const int64_t filled = round_up(skipped + from.columns, kWordBytes) - skipped;
#if HWY_TARGET == HWY_AVX3
  // The strips of a stem are so short that a call of memcpy would take most of the time.
  if (filled < 64) {
    const __mmask64 read = (uint64_t{1} << from.columns) - 1;
    const __mmask64 written = (uint64_t{1} << filled) - 1;
    for (int64_t r = 0; r < from.rows; ++r) {
      filled <= 32 ? _mm256_mask_storeu_epi8(to.row(r), written, _mm256_maskz_loadu_epi8(read, from.row(r)))
                   : _mm512_mask_storeu_epi8(to.row(r), written, _mm512_maskz_loadu_epi8(read, from.row(r)));
    }
    return;
  }
#endif
  for (int64_t r = 0; r < from.rows; ++r) {
    std::memcpy(to.row(r), from.row(r), from.columns);
    for (int64_t i = from.columns; i < filled; ++i) to.row(r)[i] = std::byte{0};
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
