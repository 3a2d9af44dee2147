// How a convolution's sum over taps and channels is cut up for the GEMM kernel.
#pragma once

#include <algorithm>

#include "common/problems/conv.hpp"
#include "common/util/arithmetic.hpp"
#include "cpu/runtime/isa.hpp"

namespace anydnn::impl::cpu {

// Tells whether src's channels are neighbours in memory, or will be.
inline bool has_adjacent_channels(const ConvProblem& p) {
  return p.src.any || (p.src.is_plain() && p.src.stride(1) == 1);
}

// Tells whether bf16 is multiplied in pairs. Weights that are not packed so must be paired at each execution, which
// takes many pixels to pay off.
inline bool multiplies_bfloats(const ConvProblem& p, Isa isa) {
  constexpr int64_t kFewestPixels = 96;
  const bool are_paired = p.weights.any || (!p.weights.is_plain() && p.weights.blocks.back() == Block{2, 2});
  return isa >= Isa::avx512_bf16 && p.src.type == DataType::bf16 && p.weights.type == DataType::bf16 &&
         p.alg != algorithm::convolution_winograd && has_adjacent_channels(p) &&
         (are_paired || p.pixels() >= kFewestPixels);
}

// Returns the values in a word of the kernel. x86 multiplies u8 by s8 four at a time, if they can be taken as they are.
inline int values_per_word(const ConvProblem& p, Isa isa) {
  if (!p.is_integer()) return multiplies_bfloats(p, isa) ? 2 : 1;
  const bool as_they_are = p.src.type == DataType::u8 && p.weights.type == DataType::s8 && !p.src_zero_point &&
                           !p.weights_zero_point && has_adjacent_channels(p);
  return as_they_are && (isa == Isa::avx2 || isa >= Isa::avx512_vnni) ? 4 : 2;
}

// Tells whether AMX multiplies the words, for which the product must fill a tile register.
inline bool uses_amx(const ConvProblem& p, Isa isa) {
  const int per_word = values_per_word(p, isa);
  return isa == Isa::avx512_amx && per_word == (p.is_integer() ? 4 : 2) && p.pixels() >= kAmxTile &&
         p.group_ic() * p.window.taps() >= int64_t{kAmxTile} * per_word;
}

// A strip is the channels of one tap, or of a line of taps that are neighbours in src. A chunk is as much as one call
// of the kernel takes: some whole strips, or else a piece of one.
struct KBlocking {
  struct Chunk {
    int64_t first_strip;
    int64_t strips;
    int64_t first_value;  // The chunk starts at this value in each strip.
    int64_t values;
    int64_t words;  // This many words hold those values.
    int64_t start;  // This is the first value, counted through all strips.
  };

  KBlocking(const ConvProblem& p, int values_in_word, int64_t most_words) : per_word(values_in_word) {
    // A line that reaches into the padding must be copied, which long strips of floats are better off without.
    constexpr int64_t kLongStrip = 32;
    const WindowAxis& w = p.window[2];
    const bool adjoin = p.src.is_plain() && p.src.stride(1) == 1 && w.step == 1 && p.src.stride(4) == p.group_ic() &&
                        p.src_zero_point.tensor.elements() <= 1;
    const bool joins = adjoin && p.group_ic() < kLongStrip && w.taps * p.group_ic() <= most_words;
    strip_taps = joins ? w.taps : 1;
    strip_values = strip_taps * p.group_ic();
    strips = p.window.taps() / strip_taps;
    const int64_t strip_words = div_up(strip_values, per_word);
    piece_words = div_up(strip_words, div_up(strip_words, most_words));
    pieces = div_up(strip_words, piece_words);
    chunk_strips = pieces > 1 ? 1 : div_up(strips, div_up(strips, most_words / strip_words));
  }

  // Makes each tap a chunk, so that the pixels for which it lies in the padding can be left out. The last chunk must
  // have all pixels, so that becomes the middle tap.
  void go_tap_by_tap(const Window& window) {
    int64_t middle = 0;
    for (const WindowAxis& a : window.axes) middle = middle * a.taps + a.taps / 2;
    chunk_strips = 1;
    rotation = middle + 1;
  }

  int64_t chunks() const { return div_up(strips, chunk_strips) * pieces; }
  int64_t chunk_words() const { return chunk_strips * piece_words; }
  int64_t words() const { return strips * div_up(strip_values, per_word); }
  Chunk chunk(int64_t index) const {
    const int64_t first_strip = (index / pieces * chunk_strips + rotation) % strips;
    const int64_t first_value = index % pieces * piece_words * per_word;
    const int64_t values = std::min(piece_words * per_word, strip_values - first_value);
    return {first_strip,
            std::min(chunk_strips, strips - first_strip),
            first_value,
            values,
            div_up(values, per_word),
            first_strip * strip_values + first_value};
  }

  int64_t per_word;  // A word holds this many values.
  int64_t strip_taps;
  int64_t strip_values;
  int64_t strips;
  int64_t piece_words;
  int64_t pieces;
  int64_t chunk_strips;
  int64_t rotation = 0;  // The first chunk starts at this strip, and later ones wrap around.
};

}  // namespace anydnn::impl::cpu
