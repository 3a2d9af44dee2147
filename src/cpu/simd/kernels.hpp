// The inner loops, which simd/ compiles once for each instruction set. Planning, indexing and threading are ordinary
// code that calls them through this table. Strides count elements.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "common/core/epilogue.hpp"
#include "common/formulas/rnn_ports.h"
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
  int64_t first = 0;  // It is 1 if a matrix of 4-bit elements starts with the high half of its first byte.
};

// These are the steps that a kernel can take while its sums are in registers: clamp(x + bias + scale * addend).
struct FusedEpilogue {
  const float* bias = nullptr;    // There is one for each column.
  const float* addend = nullptr;  // It is laid out like the result.
  float scale = 1;
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
  // For integers only, x = x * factor * factors[column] comes before those steps.
  float factor = 1;
  const float* factors = nullptr;
  // For integers only, x = x / divisor + zero_point comes after them.
  float divisor = 1;
  float zero_point = 0;

  FusedEpilogue shifted(int64_t offset, int64_t column) const {
    const auto shift = [](const float* values, int64_t by) { return values != nullptr ? values + by : nullptr; };
    FusedEpilogue result = *this;
    result.bias = shift(bias, column);
    result.addend = shift(addend, offset);
    result.factors = shift(factors, column);
    return result;
  }
};

// This is memory to bring into the second-level cache.
struct Prefetch {
  const void* data = nullptr;
  int64_t bytes = 0;
};

// A loop that walks memory in order calls this for each cache line. The processor's own prefetching stops at every
// page, and does least for stores. Unless it is inlined at once, g++ drops the call as one without an effect.
[[gnu::always_inline]] inline void prefetch_ahead_of(const void* place) {
  constexpr int64_t kDistanceBytes = 2048;
  __builtin_prefetch(static_cast<const char*>(place) + kDistanceBytes);
}

// The micro-kernel computes to = fused(from + A * B), where B is one panel, as wide as the registers allow.
//
// A and B hold words of 32 bits, which are floats, pairs of s16 or bf16, or quads of bytes. Each row of A is gathered
// from segments, so a convolution can point at its pixels where they lie.
struct MicrokernelArgs {
  const float* const* a = nullptr;  // The pointers are [segments][rows].
  int64_t a_offset = 0;             // This is added to each pointer of `a`.
  int64_t a_stride = 0;             // This is only for multiply_transposed, where it leads from word to word along K.
  int64_t rows = 0;
  int64_t segments = 1;
  int64_t size_k = 0;              // A segment has this many words.
  bool ends_in_half_word = false;  // This is only for bf16: the last value of each segment of A counts as 0.
  const float* b = nullptr;        // B is [segments * size_k][b_stride].
  int64_t b_stride = 0;
  int64_t vectors = 0;  // This is the panel's width.
  // This is only for quads on AVX2, where each segment of B has one more row for each word that split_quads lists here.
  const int32_t* repeated = nullptr;
  Prefetch next = {};               // This is prefetched during the product.
  Prefetch* later = nullptr;        // Any time that is left prefetches from this, and advances it.
  const int32_t* places = nullptr;  // If it is given, row i of the product is added to row places[i] of `to`.
  const float* from = nullptr;      // Null stands for zeros.
  int64_t from_stride = 0;
  float* to = nullptr;
  int64_t to_stride = 0;
  const FusedEpilogue* fused = nullptr;  // If it is null, the sums stay as they are: s32 for integers.
  // This is only for AVX-512. If it has data, the fused results go there and not to `to`: as s8 or u8 if the sums are
  // integers, and otherwise as f16 or bf16.
  Strided narrow = {};
};

// Winograd's F(M, 3), which makes M x M outputs from N x N = (M + 2) x (M + 2) products. Each function works along
// `columns` channels, a multiple of the lanes. Position i of a transformed tile is i * `pitch` floats into it.
struct WinogradKernels {
  void (*input)(const float* const* pixels, int64_t first, int64_t columns, float* to, int64_t pitch);
  // `from` is [9][tap_stride].
  void (*filter)(const float* from, int64_t tap_stride, int64_t columns, float* to, int64_t pitch);
  // Writes the top left `height` x `width` pixels.
  void (*output)(const float* from, int64_t pitch, int64_t columns, const FusedEpilogue& fused, float* to,
                 int64_t row_stride, int64_t pixel_stride, int64_t height, int64_t width);
};

// Describes reductions over windows, channel by channel, for neighbouring output pixels whose windows have the same
// taps.
struct Windows {
  enum class Reduction { weighted_sum, weighted_sum_of_groups, mean, maximum, maximum_and_argmax };
  struct Line {
    const float* pixels;  // This is the pixel under the first tap of the first window.
    int64_t tap;          // This is that tap's number.
  };
  const Line* lines;
  int64_t line_count;
  int64_t first_tap;  // This is the first tap to use in each line.
  int64_t taps;
  int64_t offset;  // This leads from Line::pixels to the pixel under first_tap.
  int64_t tap_stride;
  int64_t window_stride;
  const float* weights;  // The weights are [tap][weights_stride].
  int64_t weights_stride;
  // In weighted_sum_of_groups, each result takes this many neighbouring channels, and each tap has as many rows of
  // weights. It is a power of 2, and less than the lanes.
  int64_t group;
  float divisor;  // A mean divides by this.
  float if_empty;
  Floats to;      // It has a row for each window.
  float* argmax;  // It is laid out like `to`.
  FusedEpilogue fused;
  // A Stream is memory that later windows will need. It is fetched meanwhile and in order, which the tiles alone would
  // not do.
  struct Stream {
    const float* data;
    int64_t pixels;  // Each window has this many, each as wide as a row of `to`.
  };
  Stream streams[3];
  int64_t stream_count;
  // Unless this is 0, `to` has gaps and is no stream, so each tile prefetches its own part of the rows this far ahead.
  int64_t rows_ahead;
};

// Describes the gradient of a weighted sum's weights, channel by channel, for a line of windows and one line of pixels
// under it.
struct Correlation {
  Floats gradients;      // It has a row for each window.
  Floats pixels;         // The windows skip pixels that are not here.
  int64_t first;         // This is the pixel under the first tap of the first window.
  int64_t stride, step;  // These lead from window to window, and from tap to tap.
  Floats sums;           // It has a row for each tap, to which the products are added.
  const float* next;     // These are as many floats as `gradients` has, which are fetched meanwhile.
};

// Describes one or two output lines of a depthwise convolution, whole. The windows skip pixels that are not there.
struct DepthwiseLines {
  // Tells whether there is a kernel for lines of so many neighbouring taps, whose windows are `stride` apart.
  static bool has_kernel(int64_t taps, int64_t stride) {
    return taps == 3 || taps == 5 ? stride <= 2 : (taps == 2 || taps == 7) && stride == 1;
  }
  struct Input {
    const float* pixels;
    // For each output line, these are the weights that lie on this line, or the sums of their gradient, or null.
    float* taps[2];
    int64_t ahead;  // Unless it is 0, what lies this far beyond each pixel is prefetched.
  };
  struct Output {
    float* data;  // For the gradient, this is diff_dst. A second line that is absent repeats the first.
    FusedEpilogue fused;
  };
  const Input* inputs;
  int64_t input_count;
  int64_t pixels, pixel_stride;
  int64_t first_pixel;  // This is the pixel under the first tap of the first window.
  int64_t taps, tap_stride;
  int64_t windows, window_stride;  // This stride counts pixels.
  int64_t columns;
  Output outputs[2];
  int64_t output_count, output_stride;
  int64_t outputs_ahead;
};

// These are sums for each row of a matrix x, or else for each column. The arrays of columns have room for whole
// vectors.
struct Sums {
  bool by_row = false;
  const float* centers = nullptr;  // Null stands for zeros.
  double* sums = nullptr;          // These are the sums of y, which is x - center unless it is given.
  double* products = nullptr;      // These are the sums of y * (x - center).
};

// Takes the means of the distances from `mean` and of their squares, and gives the variance. It also corrects the
// mean's rounding error, which nearly equal values would otherwise magnify.
inline double corrected_variance(float& mean, double distance, double square) {
  if (!std::isfinite(square)) return square;
  mean = static_cast<float>(mean + distance);
  return std::max(square - distance * distance, 0.);
}

// Describes x = (x - center) * gain + offset + y * weight, with coefficients that are laid out likewise. Null ones do
// nothing.
struct Affine {
  bool by_row = false;
  const float* centers = nullptr;
  const float* gains = nullptr;
  const float* offsets = nullptr;
  const float* weights = nullptr;
};

// This is the state of a softmax that takes its rows' scores block by block. It has one value for each row.
struct OnlineSoftmax {
  float* maxima;
  float* sums;         // These are the sums of exp(score - maximum).
  float* corrections;  // What was summed before the last block must be multiplied by these.
};

// Describes sums += x * ((weights - zero_points) * scales), where the weights are read once, where they lie.
struct StreamedProduct {
  static constexpr int64_t kMostRows = 4;

  Floats x;         // Its rows are filled up to whole vectors with zeros.
  Strided weights;  // Its rows count K. One stride is 1, and for 4 bits the other is even.
  // This many rows of the weights share a row of the tables, and the first group has lost `skipped` of them. Both are
  // whole vectors.
  int64_t group, skipped;
  const float* zero_points;  // The two tables are laid out like the sums. Only types of up to 8 bits have them.
  const float* scales;
  Floats sums;
};

// A Spread is one term of each of kLanes neighbouring results. The terms come from one vector of the input.
struct Spread {
  int64_t first;  // The vector starts here.
  int32_t lanes[kMostLanes];
  float weights[kMostLanes];  // A weight of 0 stands for no term.
};

// Describes a line of pixels, each of which is a weighted sum of one or two neighbours in each of one or two lines.
// The pixels have whole vectors of channels.
struct Interpolation {
  struct Taps {
    int64_t first, count;
    float weights[2];
  };
  const float* lines[2];
  int64_t pixel_stride;
  Taps of_lines;  // Its `first` is not used.
  const Taps* of_pixels;
  Floats to;  // It has a row for each pixel.
};

// Describes to = x * (k + weight * the sum of the squares of the terms)^-beta, element by element. Nothing beyond the
// columns is touched, unless they are fewer than a vector.
struct LocalResponse {
  const float* x;
  const float* const* terms;
  int64_t term_count;
  int64_t stride;  // It leads from row to row, in x and in each term.
  float weight, k, beta;
  Floats to;
  const float* stream;  // This is where in src the values come from that were read last. What follows is prefetched.
};

// Describes a stage of a recurrent cell for some sequences and channels. The rows of each port have whole vectors.
struct CellTile {
  struct Port {
    float* data;
    int64_t row_stride, gate_stride;
    bool is_read, is_written;
  };
  CellStage stage;
  CellActivation activation;
  float alpha;
  int64_t first_row, rows, columns;
  Port ports[kCellPorts];
};

struct Kernels {
  Isa isa;  // The kernels are compiled for this instruction set.

  // These two touch nothing beyond the columns. Stores round to nearest even, and saturate to integers.
  void (*load)(const Strided& from, const Floats& to);
  void (*store)(const Floats& from, const Strided& to);
  // Widens bytes less their zero points, of which there is one for each column if `zero_stride` is 1 and one for all if
  // it is 0.
  void (*widen)(const Strided& from, const int16_t* zeros, int64_t zero_stride, const Rows<int16_t>& to);
  // Copies rows of bytes. The rest of each row's last word becomes 0.
  void (*copy_words)(const Rows<const std::byte>& from, const Rows<std::byte>& to);
  // Makes words of each `per_word` rows of integers. Rows that the last words lack count as 0.
  void (*interleave)(const Floats& from, int per_word, const Floats& to);
  // Does the same for pairs of rows whose values came from bf16.
  void (*interleave_bfloats)(const Floats& from, const Floats& to);
  // This exists only on AVX2. It copies a segment of a panel of quads. Each row whose products could saturate is
  // halved, its other half goes after the last row, and its number into a list that ends in -1. Returns how many those
  // are.
  int64_t (*split_quads)(const void* from, const Floats& to, int32_t* repeated);

  // Applies one step of an epilogue. `y` and `z` are the values of its operands, where it has them.
  // Without a `z`, a `y` of one column stands for all columns, and must repeat its value through a vector.
  // A `to` other than x is taken to be part of a pass through memory, and what follows both is prefetched.
  void (*apply_into)(const Step& step, const Floats& x, const Floats& y, const Floats& z, const Floats& to);
  void apply(const Step& step, const Floats& x, const Floats& y, const Floats& z) const {
    apply_into(step, x, y, z, x);
  }
  void combine(algorithm binary, const Floats& x, const Floats& y) const {
    apply({.kind = Step::Kind::binary, .alg = binary}, x, y, {});
  }

  void (*multiply_floats)(const MicrokernelArgs&);
  // Does the same for an A whose rows are neighbours in memory. It has one segment, and only the first row's pointer.
  void (*multiply_transposed)(const MicrokernelArgs&);
  void (*multiply_pairs)(const MicrokernelArgs&);
  void (*multiply_pairs_vnni)(const MicrokernelArgs&);  // It exists from Isa::avx512_vnni on.
  void (*multiply_quads)(const MicrokernelArgs&);       // So does this, and for Isa::avx2.
  void (*multiply_bfloats)(const MicrokernelArgs&);     // It exists from Isa::avx512_bf16 on.
  // These two exist only for Isa::avx512_amx. They take up to kMostChunkWords in all segments, and no `places`.
  void (*multiply_quads_amx)(const MicrokernelArgs&);
  void (*multiply_bfloats_amx)(const MicrokernelArgs&);

  void (*multiply_streamed)(const StreamedProduct&);

  WinogradKernels winograd4;
  WinogradKernels winograd6;

  void (*reduce)(Windows::Reduction, const Windows&);
  void (*correlate)(const Correlation&);
  void (*convolve_lines)(const DepthwiseLines&);
  void (*correlate_lines)(const DepthwiseLines&);

  // In these two, the data of `y` may be null.
  void (*add_moments)(const Floats& x, const Floats& y, const Sums&);
  void (*rescale)(const Floats& x, const Floats& y, const Affine&);
  // Adds the sums to the totals, and leaves in them the digits that the totals had no room for.
  void (*carry)(const Floats& sums, const Floats& totals);
  // Adds the values whose key is `key`.
  void (*add_where)(const Floats& sums, const Floats& values, const Floats& keys, float key);

  void (*softmax_of_rows)(const Floats& x, bool logarithm);
  void (*softmax_of_columns)(const Floats& x, bool logarithm);
  // Takes in a block of scores, and replaces each by exp(score - maximum). A score of -infinity always gives 0.
  void (*update_softmax)(const Floats& scores, const OnlineSoftmax& state);

  // Combines the values of each row, or else of each column, into its total, by binary_add, _mul, _min or _max. Each
  // value is first multiplied by `factor`. It reads nothing beyond the columns.
  void (*fold)(algorithm binary, const Floats& x, bool by_row, float factor, float* totals);
  // Adds the dot product of each row of x and the same row of y to its total. It reads nothing beyond the columns.
  void (*add_dot_products)(const Floats& x, const Floats& y, double* totals);
  // Sets `to` to the sum of `count` rows, each times its weight. It touches nothing beyond the columns.
  void (*blend)(const float* const* rows, const float* weights, int64_t count, int64_t columns, float* to);
  // Sets each of `vectors` vectors of `to` to the sum of the next `terms` spreads of `from`.
  void (*spread)(const float* from, const Spread* spreads, int64_t terms, int64_t vectors, float* to);

  void (*interpolate)(const Interpolation&);
  void (*normalize_response)(const LocalResponse&);
  // Copies one of many pieces that follow one another in `to`. The two places must not overlap.
  void (*copy_piece)(const std::byte* from, int64_t bytes, std::byte* to);

  void (*run_cells)(const CellTile&);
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
