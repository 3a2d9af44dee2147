// Depthwise convolution and pooling: a few windows by a few vectors of channels stay in registers.
#pragma once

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

ANYDNN_SIMD_END
