// Softmax in place. A NaN need not reach the peak, since it reaches every result through the sum.
#pragma once

#include <algorithm>

#include "cpu/simd/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// Takes the softmax along `count` vectors that lie `stride` apart: each lane for itself, or all together.
template <bool kAcrossLanes>
HWY_INLINE void softmax(float* values, int64_t count, int64_t stride, bool logarithm) {
  float* const last = values + count * stride;
  Vector peak = splat(-HUGE_VALF);
  for (float* x = values; x != last; x += stride) peak = hn::Max(peak, load(x));
  if constexpr (kAcrossLanes) peak = hn::MaxOfLanes(kFloats, peak);

  // Kahan's summation: a plain sum of a long row would drop its many small terms.
  Vector sum = zeros();
  Vector excess = zeros();
  for (float* x = values; x != last; x += stride) {
    const Vector shifted = load(x) - peak;
    const Vector term = exp(shifted);
    store(logarithm ? shifted : term, x);
    const Vector corrected = term - excess;
    const Vector next = sum + corrected;
    excess = (next - sum) - corrected;
    sum = next;
  }
  if constexpr (kAcrossLanes) sum = hn::SumOfLanes(kFloats, sum);

  const Vector factor = logarithm ? splat(1) : splat(1) / sum;
  const Vector shift = logarithm ? hn::Neg(log(sum)) : zeros();
  for (float* x = values; x != last; x += stride) store(fma(load(x), factor, shift), x);
}

inline void softmax_of_rows(const Floats& x, bool logarithm) {
  const int64_t vectors = (x.columns + kLanes - 1) / kLanes;
  for (int64_t r = 0; r < x.rows; ++r) {
    float* tail = x.row(r) + (vectors - 1) * kLanes;
    const auto inside = hn::FirstN(kFloats, x.columns - (vectors - 1) * kLanes);
    store(hn::IfThenElse(inside, load(tail), splat(-HUGE_VALF)), tail);
    softmax<true>(x.row(r), vectors, kLanes, logarithm);
  }
}

inline void softmax_of_columns(const Floats& x, bool logarithm) {
  for (int64_t c = 0; c < x.columns; c += kLanes) softmax<false>(x.data + c, x.rows, x.stride, logarithm);
}

inline void update_softmax(const Floats& scores, const OnlineSoftmax& state) {
  const int64_t end = round_up(scores.columns, kLanes);
  for (int64_t r = 0; r < scores.rows; ++r) {
    float* row = scores.row(r);
    std::fill(row + scores.columns, row + end, -HUGE_VALF);
    Vector even = splat(state.maxima[r]);
    Vector odd = even;
    for (int64_t c = 0; c < end; c += 2 * kLanes) {
      even = hn::Max(even, load(row + c));
      odd = hn::Max(odd, load(row + std::min(c + kLanes, end - kLanes)));
    }
    const float maximum = hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(even, odd)));
    const Vector shift = splat(maximum == -HUGE_VALF ? 0 : maximum);
    Vector sum = zeros();
#pragma GCC unroll 2
    for (int64_t c = 0; c < end; c += kLanes) {
      const Vector power = exp(load(row + c) - shift);
      store(power, row + c);
      sum = sum + power;
    }
    const float correction = hn::GetLane(exp(splat(state.maxima[r]) - shift));
    state.maxima[r] = maximum;
    state.sums[r] = state.sums[r] * correction + hn::GetLane(hn::SumOfLanes(kFloats, sum));
    state.corrections[r] = correction;
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
