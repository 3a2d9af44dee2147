// Pooling, and depthwise convolution with any filter: a few windows by a few vectors of channels stay in registers.
#pragma once

#include <algorithm>

#include "common/util/arithmetic.hpp"
#include "cpu/simd/tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

using Reduction = Windows::Reduction;

// Returns the end of the vectors.
template <int kVectors>
HWY_INLINE const float* prefetch(const float* first) {
  UNROLL
  for (int i = 0; i < kVectors * kLanes; i += 16) __builtin_prefetch(first + i);
  return first + kVectors * kLanes;
}

// Adds a line of taps to windows whose lanes each take all the channels of their group.
template <int kWindows, int kVectors>
HWY_INLINE void add_groups(const Windows& w, const float* pixel, const float* weights,
                           Vector (&sums)[kWindows][kVectors]) {
  const Ints group_starts = hn::And(hn::Iota(kInts, 0), hn::Set(kInts, static_cast<int32_t>(-w.group)));
  for (int64_t tap = 0; tap < w.taps; ++tap, pixel += w.tap_stride) {
    for (int32_t channel = 0; channel < w.group; ++channel, weights += w.weights_stride) {
      const auto lanes = hn::IndicesFromVec(kFloats, group_starts + hn::Set(kInts, channel));
      UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector weight = load(weights + v * kLanes);
        UNROLL
        for (int i = 0; i < kWindows; ++i) {
          const Vector x = hn::TableLookupLanes(load(pixel + i * w.window_stride + v * kLanes), lanes);
          sums[i][v] = fma(x, weight, sums[i][v]);
        }
      }
    }
  }
}

template <Reduction kReduction, int kWindows, int kVectors>
HWY_INLINE void reduce_tile(const Windows& w, int64_t window, int64_t column) {
  constexpr bool kIsSum = kReduction != Reduction::maximum && kReduction != Reduction::maximum_and_argmax;
  const bool is_empty = w.line_count == 0 || w.taps == 0;
  Tile<kWindows, kVectors> tile;
  Vector argmax[kWindows][kVectors];
  UNROLL
  for (int i = 0; i < kWindows; ++i) {
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      tile.sums[i][v] = kIsSum ? zeros() : splat(is_empty ? w.if_empty : -HUGE_VALF);
      if (kReduction == Reduction::maximum_and_argmax)
        argmax[i][v] = splat(is_empty ? 0 : w.lines[0].tap + w.first_tap);
    }
  }

  const int64_t window_stride = w.window_stride;
  for (const Windows::Stream* stream = w.streams; stream != w.streams + w.stream_count; ++stream) {
    const float* next = stream->data + (window * w.to.columns + column * kWindows) * stream->pixels;
    for (int64_t left = stream->pixels; left > 0; --left) next = prefetch<kWindows * kVectors>(next);
  }
  for (int i = 0; i < kWindows && w.rows_ahead != 0; ++i)
    prefetch<kVectors>(w.to.row(window + i + w.rows_ahead) + column);
  for (const Windows::Line* line = w.lines; line != w.lines + w.line_count; ++line) {
    const float* pixel = line->pixels + w.offset + window * window_stride + column;
    const int64_t first = line->tap + w.first_tap;
    if constexpr (kReduction == Reduction::weighted_sum_of_groups) {
      add_groups(w, pixel, w.weights + first * w.group * w.weights_stride + column, tile.sums);
      continue;
    }
    for (int64_t tap = first; tap < first + w.taps; ++tap, pixel += w.tap_stride) {
      UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector weight = kReduction == Reduction::weighted_sum
                                  ? load(w.weights + tap * w.weights_stride + column + v * kLanes)
                                  : zeros();
        UNROLL
        for (int i = 0; i < kWindows; ++i) {
          const Vector x = load(pixel + i * window_stride + v * kLanes);
          Vector& result = tile.sums[i][v];
          if constexpr (kReduction == Reduction::weighted_sum) {
            result = fma(x, weight, result);
          } else if constexpr (kReduction == Reduction::mean) {
            result = result + x;
          } else if constexpr (kReduction == Reduction::maximum) {
            result = hn::IfThenElse(is_number(x), at_least(result, x), x);
          } else {
            // The first of equal maxima wins, and the first NaN beats all.
            const auto wins = hn::AndNot(x <= result, is_number(result));
            result = hn::IfThenElse(wins, x, result);
            argmax[i][v] = hn::IfThenElse(wins, splat(static_cast<float>(tap)), argmax[i][v]);
          }
        }
      }
    }
  }

  const int64_t stride = w.to.stride;
  const int64_t start = window * stride + column;
  if (kReduction == Reduction::mean) ANYDNN_EACH_SUM(sum = sum / splat(w.divisor));
  apply_fused_to_tile(tile, w.fused, start, stride, column);
  ANYDNN_EACH_SUM(store(sum, w.to.data + start + r * stride + c));
  if constexpr (kReduction == Reduction::maximum_and_argmax)
    ANYDNN_EACH_SUM((void)sum; store(argmax[r][c / kLanes], w.argmax + start + r * stride + c));
}

// Reduces kWindows at a time for as long as they last, and returns the first that is left.
template <Reduction kReduction, int kWindows, int kVectors>
HWY_NOINLINE int64_t reduce_windows(const Windows& given, int64_t window) {
  if (window + kWindows > given.to.rows) return window;
  const Windows w = given;  // No store can change this copy, so what follows from it is computed once.
  for (; window + kWindows <= w.to.rows; window += kWindows) {
    int64_t column = 0;
    for (; column + (kVectors - 1) * kLanes < w.to.columns; column += kVectors * kLanes) {
      reduce_tile<kReduction, kWindows, kVectors>(w, window, column);
    }
    for (; column < w.to.columns; column += kLanes) reduce_tile<kReduction, kWindows, 1>(w, window, column);
  }
  return window;
}

// Computes a sum or a mean over windows of more than kLongestChain taps, in blocks.
HWY_NOINLINE inline void sum_long_windows(const Windows& w, bool is_mean) {
  for (int64_t window = 0; window < w.to.rows; ++window) {
    for (int64_t column = 0; column < w.to.columns; column += kLanes) {
      Vector total = zeros();
      Vector sum = zeros();
      int64_t terms = 0;
      for (const Windows::Line* line = w.lines; line != w.lines + w.line_count; ++line) {
        const float* pixel = line->pixels + w.offset + window * w.window_stride + column;
        for (int64_t tap = line->tap + w.first_tap, left = w.taps; left > 0; --left, ++tap, pixel += w.tap_stride) {
          sum = is_mean ? sum + load(pixel) : fma(load(pixel), load(w.weights + tap * w.weights_stride + column), sum);
          if (++terms % kSumBlock == 0) sum = carry(total, sum);
        }
      }
      const Vector result = is_mean ? (total + sum) / splat(w.divisor) : total + sum;
      store(apply_fused(result, w.fused, window * w.to.stride + column, column), w.to.row(window) + column);
    }
  }
}

inline void reduce(Reduction reduction, const Windows& w) {
  const bool is_sum = reduction == Reduction::weighted_sum || reduction == Reduction::mean;
  if (is_sum && w.line_count * w.taps > kLongestChain) return sum_long_windows(w, reduction == Reduction::mean);
  switch (reduction) {
    case Reduction::weighted_sum:
      reduce_windows<Reduction::weighted_sum, 1, 4>(w, reduce_windows<Reduction::weighted_sum, 4, 2>(w, 0));
      break;
    case Reduction::weighted_sum_of_groups:
      reduce_windows<Reduction::weighted_sum_of_groups, 1, 4>(
          w, reduce_windows<Reduction::weighted_sum_of_groups, 4, 2>(w, 0));
      break;
    case Reduction::mean: reduce_windows<Reduction::mean, 1, 4>(w, 0); break;
    case Reduction::maximum: reduce_windows<Reduction::maximum, 1, 4>(w, 0); break;
    case Reduction::maximum_and_argmax: reduce_windows<Reduction::maximum_and_argmax, 1, 4>(w, 0); break;
  }
}

template <int kTaps, int kVectors>
HWY_INLINE void correlate_tile(const Correlation& c, int64_t tap, int64_t column) {
  Vector sums[kTaps][kVectors];
  UNROLL
  for (int i = 0; i < kTaps * kVectors; ++i) sums[i / kVectors][i % kVectors] = zeros();
  const float* next = c.next + column * c.gradients.rows;
  for (int64_t window = 0, x = c.first + tap * c.step; window < c.gradients.rows; ++window, x += c.stride) {
    next = prefetch<kVectors>(next);
    Vector gradients[kVectors];
    UNROLL
    for (int v = 0; v < kVectors; ++v) gradients[v] = load(c.gradients.row(window) + column + v * kLanes);
    UNROLL
    for (int t = 0; t < kTaps; ++t) {
      if (static_cast<uint64_t>(x + t * c.step) >= static_cast<uint64_t>(c.pixels.rows)) continue;
      const float* pixel = c.pixels.row(x + t * c.step) + column;
      UNROLL
      for (int v = 0; v < kVectors; ++v) sums[t][v] = fma(load(pixel + v * kLanes), gradients[v], sums[t][v]);
    }
  }
  UNROLL
  for (int i = 0; i < kTaps * kVectors; ++i) {
    float* sum = c.sums.row(tap + i / kVectors) + column + i % kVectors * kLanes;
    store(load(sum) + sums[i / kVectors][i % kVectors], sum);
  }
}

template <int kTaps>
HWY_NOINLINE void correlate_taps(const Correlation c, int64_t tap) {
  int64_t column = 0;
  for (; column + 3 * kLanes < c.sums.columns; column += 4 * kLanes) correlate_tile<kTaps, 4>(c, tap, column);
  for (; column < c.sums.columns; column += kLanes) correlate_tile<kTaps, 1>(c, tap, column);
}

inline void correlate(const Correlation& c) {
  for (int64_t tap = 0, taps = 0; tap < c.sums.rows; tap += taps) {
    taps = c.sums.rows - tap == 4 ? 2 : std::min<int64_t>(c.sums.rows - tap, 3);
    (taps == 3 ? correlate_taps<3> : taps == 2 ? correlate_taps<2> : correlate_taps<1>)(c, tap);
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
