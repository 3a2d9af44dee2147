// The inner loops, which simd/ compiles once for each instruction set. Planning, indexing and threading are ordinary
// code that calls them through this table. Strides count elements.
#pragma once

#include <cmath>
#include <cstdint>

#include "common/core/epilogue.hpp"
#include "cpu/runtime/isa.hpp"

namespace anydnn::impl::cpu {

// A matrix in working memory. Arithmetic may touch each row up to the end of its last vector.
template <class T>
struct Rows {
  T* data;
  int64_t stride;
  int64_t rows;
  int64_t columns;

  T* row(int64_t index) const { return data + index * stride; }
};
using Floats = Rows<float>;

// A matrix of any type but f64 in a user's tensor.
struct Strided {
  DataType type;
  void* data;
  int64_t row_stride;
  int64_t column_stride;
};

// The steps that a kernel can take while its sums are in registers: clamp(x + bias + scale * addend).
struct Ending {
  const float* bias = nullptr;    // one for each column
  const float* addend = nullptr;  // laid out like the result
  float scale = 1;
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
  // Before all that, and in a product of integers only: x = x * factor * factors[column].
  float factor = 1;
  const float* factors = nullptr;
  // After all that, and likewise: x = x / divisor + zero_point.
  float divisor = 1;
  float zero_point = 0;

  Ending shifted(int64_t offset, int64_t column) const {
    const auto shift = [](const float* values, int64_t by) { return values != nullptr ? values + by : nullptr; };
    return {shift(bias, column), shift(addend, offset), scale, low, high, factor, shift(factors, column), divisor,
            zero_point};
  }
};

// Memory to bring into the second-level cache.
struct Prefetch {
  const void* data = nullptr;
  int64_t bytes = 0;
};

// to = ending(from + A * B), where B is one panel: as wide as the registers allow.
//
// A and B hold words of 32 bits, which are floats, pairs of s16 or quads of bytes. Each row of A is gathered from
// segments, so a convolution can point at its pixels where they lie.
struct Product {
  const float* const* a = nullptr;  // [segments][rows]
  int64_t a_offset = 0;             // is added to each of those
  int64_t rows = 0;
  int64_t segments = 1;
  int64_t depth = 0;         // the words in a segment
  const float* b = nullptr;  // [segments * depth][b_stride]
  int64_t b_stride = 0;
  int64_t vectors = 0;  // the panel's width
  // Only for quads on AVX2, where each segment of B has one more row for each word that split_quads lists here.
  const int32_t* repeated = nullptr;
  Prefetch next = {};               // is fetched meanwhile
  Prefetch* later = nullptr;        // and then as much of this as there is time for, which is taken off it
  const int32_t* places = nullptr;  // if given, row i of the product is added to row places[i] of `to`
  const float* from = nullptr;      // null: zeros
  int64_t from_stride = 0;
  float* to = nullptr;
  int64_t to_stride = 0;
  const Ending* ending = nullptr;  // null: the sums stay as they are, and so s32 if they come from integers
};

// Winograd's F(M, 3), which makes M x M outputs from N x N = (M + 2) x (M + 2) products. Each function works along
// `columns` channels, a multiple of the lanes. Position i of a transformed tile is i * `pitch` floats into it.
struct WinogradKernels {
  void (*input)(const float* const* pixels, int64_t first, int64_t columns, float* to, int64_t pitch);
  // `from` is [9][tap_stride].
  void (*filter)(const float* from, int64_t tap_stride, int64_t columns, float* to, int64_t pitch);
  // Writes the top left `height` x `width` pixels.
  void (*output)(const float* from, int64_t pitch, int64_t columns, const Ending& ending, float* to, int64_t row_stride,
                 int64_t pixel_stride, int64_t height, int64_t width);
};

// Reductions over windows, channel by channel, for neighbouring output pixels whose windows have the same taps.
struct Windows {
  enum class Reduction { weighted_sum, mean, maximum, maximum_and_winner };
  struct Line {
    const float* pixels;  // under the first tap of the first window
    int64_t tap;          // that tap's number
  };
  const Line* lines;
  int64_t line_count;
  int64_t first_tap;  // of those in a line
  int64_t taps;
  int64_t offset;  // from Line::pixels to the pixel under first_tap
  int64_t tap_stride;
  int64_t window_stride;
  const float* weights;  // [tap][weights_stride]
  int64_t weights_stride;
  float divisor;  // of a mean
  float if_empty;
  Floats to;       // a row for each window
  float* winners;  // laid out like `to`
  Ending ending;
  // Memory that later windows will need. It is fetched meanwhile and in order, which the tiles alone would not do.
  struct Stream {
    const float* data;
    int64_t pixels;  // for each window, as wide as a row of `to`
  };
  Stream streams[3];
  int64_t stream_count;
  int64_t rows_ahead;  // if not 0, `to` has gaps and so is no stream: each tile fetches its own part of later rows
};

// The gradient of a weighted sum's weights, channel by channel, for a line of windows and one line of pixels under it.
struct Correlation {
  Floats gradients;      // a row for each window
  Floats pixels;         // the windows skip those that are not here
  int64_t first;         // the pixel under the first tap of the first window
  int64_t stride, step;  // from window to window, and from tap to tap
  Floats sums;           // a row for each tap, to which the products are added
  const float* next;     // as many floats as `gradients` has, which are fetched meanwhile
};

// Sums for each row of a matrix x, or else for each column. The arrays of columns have room for whole vectors.
struct Sums {
  bool by_row = false;
  const float* centers = nullptr;  // null: zeros
  double* sums = nullptr;          // of y, which is x - center unless it is given
  double* products = nullptr;      // of y * (x - center)
};

// Takes the means of the distances from `mean` and of their squares, and gives the variance. It also corrects the
// mean's rounding error, which nearly equal values would otherwise magnify.
inline double corrected_variance(float& mean, double distance, double square) {
  if (!std::isfinite(square)) return square;
  mean = static_cast<float>(mean + distance);
  return std::max(square - distance * distance, 0.);
}

// x = (x - center) * gain + offset + y * weight, with coefficients that are laid out likewise. Null ones do nothing.
struct Affine {
  bool by_row = false;
  const float* centers = nullptr;
  const float* gains = nullptr;
  const float* offsets = nullptr;
  const float* weights = nullptr;
};

struct Kernels {
  // These two touch nothing beyond the columns. Stores round to nearest even, and saturate to integers.
  void (*load)(const Strided& from, const Floats& to);
  void (*store)(const Floats& from, const Strided& to);
  // Bytes less their zero points, of which there is one for each column if `zero_stride` is 1 and one for all if it is
  // 0.
  void (*widen)(const Strided& from, const int16_t* zeros, int64_t zero_stride, const Rows<int16_t>& to);
  // Makes words of each `per_word` rows of integers. Rows that the last words lack count as 0.
  void (*interleave)(const Floats& from, int per_word, const Floats& to);
  // Only on AVX2: copies a segment of a panel of quads. Each row whose products could
  // saturate is halved, its other half goes after the last row, and its number into a list that ends in -1. Returns
  // how many those are.
  int64_t (*split_quads)(const void* from, const Floats& to, int32_t* repeated);

  // One step of an epilogue. `y` and `z` are the values of its operands, where it has them.
  void (*apply)(const Step& step, const Floats& x, const Floats& y, const Floats& z);
  void combine(algorithm binary, const Floats& x, const Floats& y) const {
    apply({.kind = Step::Kind::binary, .alg = binary}, x, y, {});
  }

  void (*multiply_floats)(const Product&);
  void (*multiply_pairs)(const Product&);
  void (*multiply_pairs_vnni)(const Product&);  // only for Isa::avx512_vnni
  void (*multiply_quads)(const Product&);       // only for that and Isa::avx2

  WinogradKernels winograd4;
  WinogradKernels winograd6;

  void (*reduce)(Windows::Reduction, const Windows&);
  void (*correlate)(const Correlation&);

  // In these two, the data of `y` may be null.
  void (*add_moments)(const Floats& x, const Floats& y, const Sums&);
  void (*rescale)(const Floats& x, const Floats& y, const Affine&);
  // Adds the sums to the totals, and leaves in them the digits that the totals had no room for.
  void (*carry)(const Floats& sums, const Floats& totals);
  // Adds the values whose key is `key`.
  void (*add_where)(const Floats& sums, const Floats& values, const Floats& keys, float key);

  void (*softmax_of_rows)(const Floats& x, bool logarithm);
  void (*softmax_of_columns)(const Floats& x, bool logarithm);
};

const Kernels& kernels_for(Isa isa);
inline const Kernels& kernels_for(const Device& device) { return kernels_for(isa_of(device.info())); }

// clang-format off
namespace scalar { const Kernels& kernels(); }
namespace neon { const Kernels& kernels(); }
namespace avx2 { const Kernels& kernels(); }
namespace avx512 { const Kernels& kernels(); }
// clang-format on

}  // namespace anydnn::impl::cpu
