// The forward pass of LRN, in one pass over its values.
#pragma once

#include <algorithm>

#include "cpu/simd/steps.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// A kTerms of 0 stands for any number of terms.
template <int kTerms, class Power>
HWY_NOINLINE void normalize_rows(const LocalResponse p, Power to_the_power) {
  const int64_t last = std::max<int64_t>(p.to.columns - kLanes, 0);
  for (int64_t r = 0; r < p.to.rows; ++r) {
    for (int64_t start = 0; start < p.to.columns; start += kLanes) {
      const int64_t c = std::min(start, last);
      const int64_t offset = r * p.stride + c;
      Vector sum = zeros();
#pragma GCC unroll 5
      for (int64_t i = 0; i < (kTerms > 0 ? kTerms : p.term_count); ++i) {
        const Vector term = load(p.terms[i] + offset);
        sum = fma(term, term, sum);
      }
      prefetch_stream(p.stream + r * p.to.columns + c);
      prefetch_stream(p.to.row(r) + c);
      store(load(p.x + offset) * to_the_power(exact_fma(p.weight, sum, splat(p.k))), p.to.row(r) + c);
    }
  }
}

inline void normalize_response(const LocalResponse& p) {
  // Nearly all networks took these from AlexNet.
  constexpr int kUsualTerms = 5;
  constexpr float kUsualBeta = 0.75F;
  if (p.beta != kUsualBeta) return normalize_rows<0>(p, [beta = p.beta](Vector x) HWY_ATTR { return power(x, -beta); });
  const auto usual_power = [](Vector x) HWY_ATTR { return inverse_three_quarter_power(x); };
  p.term_count == kUsualTerms ? normalize_rows<kUsualTerms>(p, usual_power) : normalize_rows<0>(p, usual_power);
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
