// Finds the tiles that AMX multiplies. A tile register loads kAmxTile rows of as many words, at one stride. Where an
// operand does not lie like that, its tile is first copied.
#pragma once

#include <algorithm>

#include "cpu/simd/vector.hpp"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// A step is kAmxTile words of K, which counts through all segments. The last one is filled up with zeros.
class TileOperands {
 public:
  struct Tile {
    const float* first;
    int64_t stride_bytes;
  };

  // NOLINTNEXTLINE(*-member-init): a copy is written before it is read, and clearing them all would take too long.
  explicit TileOperands(const MicrokernelArgs& p) : p_(p), words_(p.segments * p.size_k) {
    const int64_t rest = words_ % kAmxTile;
    for (int64_t k = 0; k < kAmxTile && rest > 0; ++k) {
      for (int64_t c = 0; c < p.vectors * kLanes; c += kLanes)
        store(k < rest ? load(p.b + (words_ - rest + k) * p.b_stride + c) : zeros(), last_b_[k] + c);
    }
  }

  int64_t steps() const { return div_up(words_, kAmxTile); }
  const Tile& a(int which, int64_t step) const { return a_[which][step]; }
  Tile b(int64_t step) const {
    if ((step + 1) * kAmxTile > words_) return {last_b_[0], sizeof(last_b_[0])};
    return {p_.b + step * kAmxTile * p_.b_stride, p_.b_stride * int64_t{sizeof(float)}};
  }

  // Makes a(which, step) the tiles of the rows from `row` on.
  void find_a(int which, int64_t row) {
    const int64_t whole_words = p_.size_k - (p_.ends_in_half_word ? 1 : 0);
    Place at{p_.a + row, 0};
    bool is_even = are_evenly_spaced(at.rows);
    for (int64_t step = 0; step < steps(); ++step) {
      if (is_even && at.word + kAmxTile <= whole_words) {
        a_[which][step] = {at.rows[0] + p_.a_offset + at.word, distance(at.rows[0], at.rows[1])};
      } else {
        gather(at, std::min<int64_t>(kAmxTile, words_ - step * kAmxTile), copies_[which][step]);
        a_[which][step] = {copies_[which][step][0], sizeof(Copy) / kAmxTile};
      }
      at.word += kAmxTile;
      if (at.word < p_.size_k || step + 1 == steps()) continue;
      for (; at.word >= p_.size_k; at.word -= p_.size_k) at.rows += p_.rows;
      is_even = p_.size_k >= kAmxTile && are_evenly_spaced(at.rows);
    }
  }

 private:
  static constexpr int64_t kMostSteps = kMostChunkWords / kAmxTile;
  using Copy = float[kAmxTile][kAmxTile];
  // This is a word of one segment, in each of kAmxTile rows.
  struct Place {
    const float* const* rows;
    int64_t word;
  };

  // Rows of bytes may be any distance apart.
  static int64_t distance(const float* from, const float* to) {
    return reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from);
  }
  static bool are_evenly_spaced(const float* const* rows) {
    static_assert(kAmxTile == 16);
    const __m512i stride = _mm512_set1_epi64(distance(rows[0], rows[1]));
    const auto differs = [&](int first) HWY_ATTR {
      return _mm512_cmpneq_epi64_mask(
          _mm512_sub_epi64(_mm512_loadu_si512(rows + first + 1), _mm512_loadu_si512(rows + first)), stride);
    };
    return (differs(0) | differs(7)) == 0;
  }

  // Copies `words` words of each row, from as many segments as they lie in. The masks count halves of words.
  void gather(Place at, int64_t words, Copy& to) const {
    __m512i rows[kAmxTile] = {};
    for (int64_t done = 0, count = 0; done < words; done += count, at = {at.rows + p_.rows, 0}) {
      count = std::min(words - done, p_.size_k - at.word);
      const int64_t halves = 2 * count - (p_.ends_in_half_word && at.word + count == p_.size_k ? 1 : 0);
      const auto mask = static_cast<__mmask32>(((uint64_t{1} << halves) - 1) << 2 * done);
      const int64_t offset = p_.a_offset + at.word - done;
      UNROLL
      for (int r = 0; r < kAmxTile; ++r) rows[r] = _mm512_mask_loadu_epi16(rows[r], mask, at.rows[r] + offset);
    }
    UNROLL
    for (int r = 0; r < kAmxTile; ++r) _mm512_store_si512(to[r], rows[r]);
  }

  alignas(64) Copy copies_[2][kMostSteps];
  alignas(64) float last_b_[kAmxTile][tile_vectors_of(Isa::avx512) * kLanes];
  Tile a_[2][kMostSteps];
  const MicrokernelArgs& p_;
  int64_t words_;
};

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
#endif
