// Sums that stay in registers.
#pragma once

#include "cpu/simd/vector.hpp"

ANYDNN_SIMD_BEGIN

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

ANYDNN_SIMD_END
