// Depthwise convolution and pooling: a few windows by a few vectors of channels stay in registers.
#pragma once

#include <algorithm>

#include "cpu/simd/vector.hpp"

ANYDNN_SIMD_BEGIN

using Reduction = Windows::Reduction;

template <Reduction kReduction, int kWindows, int kVectors>
HWY_INLINE void reduce_tile(const Windows& w, int64_t window, int64_t column) {
  constexpr bool kIsSum = kReduction == Reduction::weighted_sum || kReduction == Reduction::mean;
  const bool is_empty = w.line_count == 0 || w.taps == 0;
  Vector results[kWindows][kVectors];
  Vector winners[kWindows][kVectors];
  UNROLL
  for (int i = 0; i < kWindows; ++i) {
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      results[i][v] = kIsSum ? zeros() : splat(is_empty ? w.if_empty : -HUGE_VALF);
      if (kReduction == Reduction::maximum_and_winner)
        winners[i][v] = splat(is_empty ? 0 : w.lines[0].tap + w.first_tap);
    }
  }

  const int64_t window_stride = w.window_stride;
  for (const Windows::Line* line = w.lines; line != w.lines + w.line_count; ++line) {
    const float* pixel = line->pixels + w.offset + window * window_stride + column;
    const int64_t first = line->tap + w.first_tap;
    for (int64_t tap = first; tap < first + w.taps; ++tap, pixel += w.tap_stride) {
      UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector weight = kReduction == Reduction::weighted_sum
                                  ? load(w.weights + tap * w.weights_stride + column + v * kLanes)
                                  : zeros();
        UNROLL
        for (int i = 0; i < kWindows; ++i) {
          const Vector x = load(pixel + i * window_stride + v * kLanes);
          Vector& result = results[i][v];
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
            winners[i][v] = hn::IfThenElse(wins, splat(static_cast<float>(tap)), winners[i][v]);
          }
        }
      }
    }
  }

  const Ending ending = w.ending;
  const Floats to = w.to;
  UNROLL
  for (int i = 0; i < kWindows; ++i) {
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int64_t offset = (window + i) * to.stride + column + v * kLanes;
      const Vector result = kReduction == Reduction::mean ? results[i][v] / splat(w.divisor) : results[i][v];
      store(end(result, ending, offset, column + v * kLanes), to.data + offset);
      if constexpr (kReduction == Reduction::maximum_and_winner) store(winners[i][v], w.winners + offset);
    }
  }
}

// kWindows at a time for as long as they last, and returns the first that is left.
template <Reduction kReduction, int kWindows, int kVectors>
HWY_NOINLINE int64_t reduce_windows(const Windows& w, int64_t window) {
  for (; window + kWindows <= w.to.rows; window += kWindows) {
    int64_t column = 0;
    for (; column + (kVectors - 1) * kLanes < w.to.columns; column += kVectors * kLanes) {
      reduce_tile<kReduction, kWindows, kVectors>(w, window, column);
    }
    for (; column < w.to.columns; column += kLanes) reduce_tile<kReduction, kWindows, 1>(w, window, column);
  }
  return window;
}

inline void reduce(Reduction reduction, const Windows& w) {
  switch (reduction) {
    case Reduction::weighted_sum:
      reduce_windows<Reduction::weighted_sum, 1, 4>(w, reduce_windows<Reduction::weighted_sum, 4, 2>(w, 0));
      break;
    case Reduction::mean: reduce_windows<Reduction::mean, 1, 4>(w, 0); break;
    case Reduction::maximum: reduce_windows<Reduction::maximum, 1, 4>(w, 0); break;
    case Reduction::maximum_and_winner: reduce_windows<Reduction::maximum_and_winner, 1, 4>(w, 0); break;
  }
}

template <int kTaps, int kVectors>
HWY_INLINE void correlate_tile(const Windows& w, const float* pixel, int64_t column, float* to) {
  Vector sums[kTaps][kVectors];
  UNROLL
  for (int i = 0; i < kTaps * kVectors; ++i) sums[i / kVectors][i % kVectors] = zeros();
  const int64_t tap_stride = w.tap_stride;
  const float* gradients = w.to.data + column;
  for (int64_t left = w.to.rows; left > 0; --left, pixel += w.window_stride, gradients += w.to.stride) {
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector gradient = load(gradients + v * kLanes);
      UNROLL
      for (int t = 0; t < kTaps; ++t)
        sums[t][v] = fma(load(pixel + t * tap_stride + column + v * kLanes), gradient, sums[t][v]);
    }
  }
  UNROLL
  for (int i = 0; i < kTaps * kVectors; ++i) {
    float* sum = to + i / kVectors * w.weights_stride + column + i % kVectors * kLanes;
    store(load(sum) + sums[i / kVectors][i % kVectors], sum);
  }
}

template <int kTaps>
HWY_NOINLINE void correlate_taps(const Windows w, const float* pixel, float* to) {
  int64_t column = 0;
  for (; column + 3 * kLanes < w.to.columns; column += 4 * kLanes) correlate_tile<kTaps, 4>(w, pixel, column, to);
  for (; column < w.to.columns; column += kLanes) correlate_tile<kTaps, 1>(w, pixel, column, to);
}

inline void correlate(const Windows& w, float* sums) {
  for (const Windows::Line* line = w.lines; line != w.lines + w.line_count; ++line) {
    for (int64_t t = 0, taps = 0; t < w.taps; t += taps) {
      taps = w.taps - t == 4 ? 2 : std::min<int64_t>(w.taps - t, 3);
      const auto kernel = taps == 3 ? correlate_taps<3> : taps == 2 ? correlate_taps<2> : correlate_taps<1>;
      kernel(w, line->pixels + w.offset + t * w.tap_stride, sums + (line->tap + w.first_tap + t) * w.weights_stride);
    }
  }
}

ANYDNN_SIMD_END
