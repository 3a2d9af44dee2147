// What the normalizations and the gradients of softmax and pooling are made of.
#pragma once

#include <algorithm>

#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// Sums are floats only for this many terms, and then go on as doubles.
constexpr int64_t kShortSum = 32;

template <bool kHasFactor>
struct Moments {
  template <class Keep>
  HWY_INLINE void add(const float* x, const float* y, Vector center, Keep keep) {
    const Vector distance = keep(load(x) - center);
    const Vector factor = kHasFactor ? keep(load(y)) : distance;
    sum = sum + factor;
    product = fma(factor, distance, product);
  }
  Vector sum;
  Vector product;
};

template <bool kHasFactor>
HWY_NOINLINE void add_moments_of(const Floats x, const Floats y, const Sums s) {
  const auto all = [](Vector values) HWY_ATTR { return values; };
  for (int64_t r = 0; r < x.rows && s.by_row; ++r) {
    const Vector center = s.centers != nullptr ? splat(s.centers[r]) : zeros();
    for (int64_t c = 0; c < x.columns;) {
      Moments<kHasFactor> even{zeros(), zeros()};
      Moments<kHasFactor> odd = even;
      const int64_t end = std::min(c + 2 * kShortSum * kLanes, x.columns);
      for (; c + 2 * kLanes <= end; c += 2 * kLanes) {
        even.add(x.row(r) + c, y.row(r) + c, center, all);
        odd.add(x.row(r) + c + kLanes, y.row(r) + c + kLanes, center, all);
      }
      for (; c < end; c += kLanes) {
        even.add(x.row(r) + c, y.row(r) + c, center, [&](Vector values) HWY_ATTR {
          return hn::IfThenElseZero(hn::FirstN(kFloats, std::min(end - c, kLanes)), values);
        });
      }
      s.sums[r] += hn::GetLane(hn::SumOfLanes(kFloats, even.sum + odd.sum));
      s.products[r] += hn::GetLane(hn::SumOfLanes(kFloats, even.product + odd.product));
    }
  }
  const auto add_lanes = [](Vector values, double* to) HWY_ATTR {
    float lanes[kLanes];
    store(values, lanes);
    for (int64_t i = 0; i < kLanes; ++i) to[i] += lanes[i];
  };
  for (int64_t first = 0; first < x.rows && !s.by_row; first += kShortSum) {
    for (int64_t c = 0; c < x.columns; c += kLanes) {
      const Vector center = s.centers != nullptr ? load(s.centers + c) : zeros();
      Moments<kHasFactor> moments{zeros(), zeros()};
      for (int64_t r = first; r < std::min(first + kShortSum, x.rows); ++r)
        moments.add(x.row(r) + c, y.row(r) + c, center, all);
      add_lanes(moments.sum, s.sums + c);
      add_lanes(moments.product, s.products + c);
    }
  }
}

inline void add_moments(const Floats& x, const Floats& y, const Sums& sums) {
  y.data != nullptr ? add_moments_of<true>(x, y, sums) : add_moments_of<false>(x, x, sums);
}

template <bool kByRow, bool kHasTerm>
HWY_NOINLINE void rescale_by(const Floats x, const Floats y, const Affine a) {
  const auto at = [](const float* values, int64_t i, float otherwise) HWY_ATTR {
    return values == nullptr ? splat(otherwise) : kByRow ? splat(values[i]) : load(values + i);
  };
  // The coefficients stay in registers along a row, or down a column of vectors.
  for (int64_t i = 0; i < (kByRow ? x.rows : x.columns); i += kByRow ? 1 : kLanes) {
    const Vector center = at(a.centers, i, 0);
    const Vector gain = at(a.gains, i, 1);
    const Vector offset = at(a.offsets, i, 0);
    const Vector weight = at(a.weights, i, 1);
    float* values = kByRow ? x.row(i) : x.data + i;
    const float* terms = kByRow ? y.row(i) : y.data + i;
    for (int64_t left = kByRow ? x.columns : x.rows; left > 0; left -= kByRow ? kLanes : 1) {
      store(fma(load(values) - center, gain, kHasTerm ? fma(load(terms), weight, offset) : offset), values);
      values += kByRow ? kLanes : x.stride;
      terms += kByRow ? kLanes : y.stride;
    }
  }
}

inline void rescale(const Floats& x, const Floats& y, const Affine& a) {
  if (y.data != nullptr) return (a.by_row ? rescale_by<true, true> : rescale_by<false, true>)(x, y, a);
  (a.by_row ? rescale_by<true, false> : rescale_by<false, false>)(x, x, a);
}

inline void carry_matrix(const Floats& sums, const Floats& totals) {
  for (int64_t r = 0; r < sums.rows; ++r) {
    for (int64_t c = 0; c < sums.columns; c += kLanes) {
      Vector total = load(totals.row(r) + c);
      store(carry(total, load(sums.row(r) + c)), sums.row(r) + c);
      store(total, totals.row(r) + c);
    }
  }
}

inline void add_where(const Floats& sums, const Floats& values, const Floats& keys, float key) {
  const int64_t columns = sums.columns;
  for (int64_t r = 0; r < sums.rows; ++r) {
    float* to = sums.row(r);
    const float* from = values.row(r);
    const float* test = keys.row(r);
    for (int64_t c = 0; c < columns; c += kLanes) {
      store(load(to + c) + hn::IfThenElseZero(load(test + c) == splat(key), load(from + c)), to + c);
    }
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
