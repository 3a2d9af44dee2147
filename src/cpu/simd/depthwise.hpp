// Depthwise convolution with the usual filters, forward and for the gradient of the weights. A tile is a few windows of
// one or two output lines, by one vector of channels. Each pixel under it is loaded once, for all windows that cover
// it.
#pragma once

#include <algorithm>

#include "cpu/simd/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// Forward, the tile holds the sums and the taps are read. In the gradient it holds diff_dst, and the taps are the sums.
template <bool kIsGradient, int kTaps, int kStride, int kWindows>
class DepthwiseTile {
  static constexpr int kLines = filter_lines_of(Isa::ANYDNN_ISA);
  static constexpr int kPixels = (kWindows - 1) * kStride + kTaps;

 public:
  // Takes kWindows at a time for as long as they last, and returns the first that is left.
  static HWY_NOINLINE int64_t slide(const DepthwiseLines& given, int64_t window) {
    const DepthwiseLines d = given;  // No store can change this copy, so what follows from it is computed once.
    for (; window + kWindows <= d.windows; window += kWindows) {
      const int64_t first = d.first_pixel + window * kStride;
      const auto bits_before = [&](int64_t pixel) {
        return (1U << std::clamp<int64_t>(pixel - first, 0, kPixels)) - 1;
      };
      const uint32_t inside = bits_before(d.pixels) & ~bits_before(0);
      for (int64_t column = 0; column < d.columns; column += kLanes) {
        DepthwiseTile tile;
        tile.start(d, window, column);
        for (const DepthwiseLines::Input* input = d.inputs; input != d.inputs + d.input_count; ++input)
          tile.take(d, *input, first * d.pixel_stride + column, column, inside);
        if (!kIsGradient) tile.finish(d, window, column);
      }
    }
    return window;
  }

 private:
  HWY_INLINE void start(const DepthwiseLines& d, int64_t window, int64_t column) {
    UNROLL
    for (int line = 0; line < kLines; ++line) {
      const float* own = d.outputs[line].data + window * d.output_stride + column;
      UNROLL
      for (int i = 0; i < kWindows; ++i)
        lines_[line].sums[i][0] = kIsGradient ? load(own + i * d.output_stride) : zeros();
      if (d.outputs_ahead != 0) prefetch_share<kWindows>(d, own + d.outputs_ahead, d.output_stride, column);
    }
  }

  // Prefetches this column's share of kCount pixels. Where those have no gaps, the columns fetch them in the order of
  // memory, which their own loads would not do.
  template <int kCount>
  static HWY_INLINE void prefetch_share(const DepthwiseLines& d, const float* first, int64_t stride, int64_t column) {
    if (stride == d.columns) first += column * (kCount - 1), stride = kLanes;
    UNROLL
    for (int i = 0; i < kCount; ++i) __builtin_prefetch(first + i * stride);
  }

  HWY_INLINE void take(const DepthwiseLines& d, const DepthwiseLines::Input& input, int64_t offset, int64_t column,
                       uint32_t inside) {
    if (input.ahead != 0)
      prefetch_share<kWindows * kStride>(d, input.pixels + offset + input.ahead, d.pixel_stride, column);
    if (kLines == 1 || input.taps[1] == nullptr) return multiply<0, 1>(d, input, offset, column, inside);
    if (input.taps[0] == nullptr) return multiply<kLines - 1, kLines>(d, input, offset, column, inside);
    multiply<0, kLines>(d, input, offset, column, inside);
  }

  // The input line lies under the output lines from kFirst up to kEnd. `inside` has a bit for each pixel that exists.
  template <int kFirst, int kEnd>
  HWY_INLINE void multiply(const DepthwiseLines& d, const DepthwiseLines::Input& input, int64_t offset, int64_t column,
                           uint32_t inside) {
    Vector taps[kLines][kTaps];
    const auto for_each_tap = [&](auto visit) HWY_ATTR __attribute__((always_inline)) {
      UNROLL
      for (int n = kFirst * kTaps; n < kEnd * kTaps; ++n) visit(n / kTaps, n % kTaps);
    };
    const auto place = [&](int line, int tap) { return input.taps[line] + tap * d.tap_stride + column; };
    for_each_tap([&](int line, int tap) HWY_ATTR { taps[line][tap] = kIsGradient ? zeros() : load(place(line, tap)); });
    const float* pixel = input.pixels + offset;
    _Pragma("GCC unroll 32") for (int x = 0; x < kPixels; ++x, pixel += d.pixel_stride) {
      asm("" : "+r"(pixel));  // Without this, the compiler keeps a pointer for each pixel, and spills them.
      if (HWY_UNLIKELY((inside >> x & 1) == 0)) continue;
      const Vector value = load(pixel);
      for_each_tap([&](int line, int tap) HWY_ATTR __attribute__((always_inline)) {
        if (x < tap || (x - tap) % kStride != 0 || (x - tap) / kStride >= kWindows) return;
        Vector& own = lines_[line].sums[(x - tap) / kStride][0];
        Vector& sum = kIsGradient ? taps[line][tap] : own;
        sum = FloatArithmetic::add_products(value, kIsGradient ? own : taps[line][tap], sum);
      });
    }
    if (kIsGradient)
      for_each_tap([&](int line, int tap)
                       HWY_ATTR { store(load(place(line, tap)) + taps[line][tap], place(line, tap)); });
  }

  HWY_INLINE void finish(const DepthwiseLines& d, int64_t window, int64_t column) {
    const int64_t stride = d.output_stride;
    UNROLL
    for (int line = 0; line < kLines; ++line) {
      if (line == d.output_count) return;
      Tile<kWindows, 1>& tile = lines_[line];
      apply_fused_to_tile(tile, d.outputs[line].fused, window * stride + column, stride, column);
      ANYDNN_EACH_SUM(store(sum, d.outputs[line].data + (window + r) * stride + column));
    }
  }

  Tile<kWindows, 1> lines_[kLines];
};

template <bool kIsGradient, int kTaps, int kStride>
void slide_filter_of(const DepthwiseLines& d) {
  int64_t window = DepthwiseTile<kIsGradient, kTaps, kStride, kFilterWindows>::slide(d, 0);
  if (window < d.windows) window = DepthwiseTile<kIsGradient, kTaps, kStride, 2>::slide(d, window);
  if (window < d.windows) DepthwiseTile<kIsGradient, kTaps, kStride, 1>::slide(d, window);
}

// The cases are those of DepthwiseLines::has_kernel.
template <bool kIsGradient>
void slide_filter(const DepthwiseLines& d) {
  const bool skips = d.window_stride == 2;
  switch (d.taps) {
    case 2: return slide_filter_of<kIsGradient, 2, 1>(d);
    case 3: return skips ? slide_filter_of<kIsGradient, 3, 2>(d) : slide_filter_of<kIsGradient, 3, 1>(d);
    case 5: return skips ? slide_filter_of<kIsGradient, 5, 2>(d) : slide_filter_of<kIsGradient, 5, 1>(d);
    default: return slide_filter_of<kIsGradient, 7, 1>(d);
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
