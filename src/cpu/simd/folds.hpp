// Loops that combine many values into one: the reductions, dot products, and weighted sums of rows.
#pragma once

#include <algorithm>

#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// Minima and maxima keep NaN.
template <algorithm kBinary>
HWY_INLINE Vector fold_pair(Vector total, Vector x) {
  if constexpr (kBinary == algorithm::binary_add) return total + x;
  if constexpr (kBinary == algorithm::binary_mul) return total * x;
  return hn::IfThenElse(is_number(x), kBinary == algorithm::binary_min ? at_most(total, x) : at_least(total, x), x);
}

template <algorithm kBinary>
HWY_INLINE float fold_pair(float total, float x) {
  return hn::GetLane(fold_pair<kBinary>(splat(total), splat(x)));
}

template <algorithm kBinary>
HWY_NOINLINE void fold_rows(const Floats x, float factor, float* totals) {
  constexpr int kChains = 4;  // This many independent chains hide the latency of an operation.
  for (int64_t r = 0; r < x.rows; ++r) {
    const float* row = x.row(r);
    Vector chains[kChains];
    UNROLL
    for (Vector& chain : chains) chain = splat(identity_of(kBinary));
    int64_t c = 0;
    for (; c + kChains * kLanes <= x.columns; c += kChains * kLanes) {
      UNROLL
      for (int i = 0; i < kChains; ++i) {
        prefetch_stream(row + c + i * kLanes);
        chains[i] = fold_pair<kBinary>(chains[i], load(row + c + i * kLanes) * splat(factor));
      }
    }
    for (; c + kLanes <= x.columns; c += kLanes)
      chains[0] = fold_pair<kBinary>(chains[0], load(row + c) * splat(factor));
    float lanes[kLanes];
    store(fold_pair<kBinary>(fold_pair<kBinary>(chains[0], chains[1]), fold_pair<kBinary>(chains[2], chains[3])),
          lanes);
    for (int64_t i = 0; c + i < x.columns; ++i) lanes[i] = fold_pair<kBinary>(lanes[i], row[c + i] * factor);
    UNROLL
    for (int64_t half = kLanes / 2; half > 0; half /= 2) {
      UNROLL
      for (int64_t i = 0; i < half; ++i) lanes[i] = fold_pair<kBinary>(lanes[i], lanes[i + half]);
    }
    totals[r] = fold_pair<kBinary>(totals[r], lanes[0]);
  }
}

template <algorithm kBinary>
HWY_NOINLINE void fold_columns(const Floats x, float factor, float* totals) {
  for (int64_t r = 0; r < x.rows; ++r) {
    const float* row = x.row(r);
    int64_t c = 0;
    for (; c + kLanes <= x.columns; c += kLanes)
      store(fold_pair<kBinary>(load(totals + c), load(row + c) * splat(factor)), totals + c);
    for (; c < x.columns; ++c) totals[c] = fold_pair<kBinary>(totals[c], row[c] * factor);
  }
}

inline void fold(algorithm binary, const Floats& x, bool by_row, float factor, float* totals) {
#define ANYDNN_CASE(name) \
  case algorithm::name: return (by_row ? fold_rows<algorithm::name> : fold_columns<algorithm::name>)(x, factor, totals)
  switch (binary) {
    ANYDNN_CASE(binary_add);
    ANYDNN_CASE(binary_mul);
    ANYDNN_CASE(binary_min);
    ANYDNN_CASE(binary_max);
    default: return;
  }
#undef ANYDNN_CASE
}

inline void add_dot_products(const Floats& x, const Floats& y, double* totals) {
  constexpr int kChains = 4;
  for (int64_t r = 0; r < x.rows; ++r) {
    const float* a = x.row(r);
    const float* b = y.row(r);
    Vector chains[kChains] = {zeros(), zeros(), zeros(), zeros()};
    int64_t c = 0;
    for (; c + kChains * kLanes <= x.columns; c += kChains * kLanes) {
      UNROLL
      for (int i = 0; i < kChains; ++i) {
        prefetch_stream(a + c + i * kLanes);
        prefetch_stream(b + c + i * kLanes);
        chains[i] = fma(load(a + c + i * kLanes), load(b + c + i * kLanes), chains[i]);
      }
    }
    for (; c + kLanes <= x.columns; c += kLanes) chains[0] = fma(load(a + c), load(b + c), chains[0]);
    float sum = hn::GetLane(hn::SumOfLanes(kFloats, (chains[0] + chains[1]) + (chains[2] + chains[3])));
    for (; c < x.columns; ++c) sum += a[c] * b[c];
    totals[r] += sum;
  }
}

template <int kVectors>
HWY_INLINE int64_t blend_from(int64_t c, const float* const* rows, const float* weights, int64_t count, int64_t end,
                              float* to) {
  for (; c + kVectors * kLanes <= end; c += kVectors * kLanes) {
    Vector sums[kVectors];
    UNROLL
    for (int v = 0; v < kVectors; ++v)
      sums[v] = count == 0 ? zeros() : splat(weights[0]) * load(rows[0] + c + v * kLanes);
    for (int64_t i = 1; i < count; ++i) {
      UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] = fma(weights[i], load(rows[i] + c + v * kLanes), sums[v]);
    }
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      prefetch_stream(to + c + v * kLanes);
      store(sums[v], to + c + v * kLanes);
    }
  }
  return c;
}

inline void blend(const float* const* rows, const float* weights, int64_t count, int64_t columns, float* to) {
  int64_t c = blend_from<1>(blend_from<4>(0, rows, weights, count, columns, to), rows, weights, count, columns, to);
  for (; c < columns; ++c) {
    float sum = count == 0 ? 0 : weights[0] * rows[0][c];
    for (int64_t i = 1; i < count; ++i) sum += weights[i] * rows[i][c];
    to[c] = sum;
  }
}

template <int kLines, int kPixels>
HWY_INLINE void interpolate_pixel(const Interpolation& p, const Interpolation::Taps& taps, float* to) {
  constexpr int kTerms = kLines * kPixels;
  const float* terms[kTerms];
  Vector weights[kTerms];
  UNROLL
  for (int i = 0; i < kTerms; ++i) {
    terms[i] = p.lines[i / kPixels] + (taps.first + i % kPixels) * p.pixel_stride;
    weights[i] = splat(p.of_lines.weights[i / kPixels] * taps.weights[i % kPixels]);
  }
  for (int64_t c = 0; c < p.to.columns; c += kLanes) {
    Vector sum = weights[0] * load(terms[0] + c);
    UNROLL
    for (int i = 1; i < kTerms; ++i) sum = fma(weights[i], load(terms[i] + c), sum);
    prefetch_stream(terms[kTerms - 1] + c);
    prefetch_stream(to + c);
    store(sum, to + c);
  }
}

template <int kLines>
HWY_NOINLINE void interpolate_line(const Interpolation p) {
  for (int64_t r = 0; r < p.to.rows; ++r) {
    const Interpolation::Taps& taps = p.of_pixels[r];
    taps.count == 1 ? interpolate_pixel<kLines, 1>(p, taps, p.to.row(r))
                    : interpolate_pixel<kLines, 2>(p, taps, p.to.row(r));
  }
}

inline void interpolate(const Interpolation& p) {
  (p.of_lines.count == 1 ? interpolate_line<1> : interpolate_line<2>)(p);
}

inline void spread(const float* from, const Spread* spreads, int64_t terms, int64_t vectors, float* to) {
  for (int64_t v = 0; v < vectors; ++v) {
    Vector sum = splat(-0.F);
    for (int64_t term = 0; term < terms; ++term, ++spreads) {
      const Vector x = hn::TableLookupLanes(load(from + spreads->first), hn::SetTableIndices(kFloats, spreads->lanes));
      const Vector weights = load(spreads->weights);
      sum = hn::IfThenElse(weights == zeros(), sum, fma(weights, x, sum));
    }
    prefetch_stream(to + v * kLanes);
    store(sum, to + v * kLanes);
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
