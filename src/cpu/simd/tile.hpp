// Sums that stay in registers.
#pragma once

#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

template <int kRows, int kVectors>
struct Tile {
  template <class Visit>
  HWY_INLINE void for_each(Visit visit) {
    UNROLL
    for (int r = 0; r < kRows; ++r) {
      UNROLL
      for (int v = 0; v < kVectors; ++v) visit(sums[r][v], r, v * kLanes);
    }
  }
  Vector sums[kRows][kVectors];
};

// Runs the statement on each `sum` of `tile`, with its row `r` and its first column `c`.
#define ANYDNN_EACH_SUM(statement)                                                             \
  tile.for_each([&](Vector & sum, [[maybe_unused]] int r, [[maybe_unused]] int64_t c) HWY_ATTR \
                __attribute__((always_inline)) { statement; })

// Does to a tile, one step at a time, what apply_fused does to one vector. The tile starts at `offset` of a result
// whose rows are `stride` apart.
template <int kRows, int kVectors>
HWY_INLINE void apply_fused_to_tile(Tile<kRows, kVectors>& tile, const FusedEpilogue& e, int64_t offset, int64_t stride,
                                    int64_t column) {
  if (e.bias != nullptr) ANYDNN_EACH_SUM(sum = sum + load(e.bias + column + c));
  if (e.addend != nullptr) ANYDNN_EACH_SUM(sum = exact_fma(e.scale, load(e.addend + offset + r * stride + c), sum));
  if (e.low != -HUGE_VALF) ANYDNN_EACH_SUM(sum = at_least(sum, splat(e.low)));
  if (e.high != HUGE_VALF) ANYDNN_EACH_SUM(sum = at_most(sum, splat(e.high)));
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
