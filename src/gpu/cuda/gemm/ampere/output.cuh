// Applies the epilogue to the accumulators of mma.sync, and stores them from registers. The kernel holds the first
// COLUMN_OPERANDS operands of the epilogue, which are the same for all rows of a tile.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"
#include "gpu/cuda/ptx/warp.cuh"

// Returns the column that a line of B in shared memory holds, where the lines can be permuted. With this order, the
// four pairs that a thread gets from each 32 lines are 8 neighbouring columns, which it stores as one vector.
FUNC u32 column_of_line(u32 line) { return line / 32 * 32 + line % 8 / 2 * 8 + line % 32 / 8 * 2 + line % 2; }

// Gives the same order to columns that were not permuted: each four lanes transpose their four pairs of 32 columns.
template <int SIXTEENS, int EIGHTS>
FUNC void permute_columns(Accumulator (&accumulators)[SIXTEENS][EIGHTS][4]) {
  UNROLL
  for (int bit = 1; bit <= 2; ++bit) {
    const bool is_upper = (lane_id() & bit) != 0;
    UNROLL
    for (int n = 0; n < SIXTEENS * EIGHTS * 4; ++n) {
      const int j = n / 4 % EIGHTS;
      if ((j & bit) != 0) continue;
      Accumulator& lower = accumulators[n / 4 / EIGHTS][j][n % 4];
      Accumulator& upper = accumulators[n / 4 / EIGHTS][j | bit][n % 4];
      const Accumulator received = __shfl_xor_sync(~0u, is_upper ? lower : upper, bit);
      lower = is_upper ? received : lower;
      upper = is_upper ? upper : received;
    }
  }
}

// locate(row, column, vector_width, at) is locate_in for a row and a column of the warp.
template <bool IS_PERMUTED, int SIXTEENS, int EIGHTS, class Locate>
FUNC void store_accumulators(const Accumulator (*accumulators)[SIXTEENS][EIGHTS][4], const Results& results, u32 slice,
                             Locate locate) {
  constexpr int NEIGHBOURS = IS_PERMUTED ? 8 : 2;
  UNROLL
  for (int own = 0; own < 2 * EIGHTS; own += RESULT_VEC) {  // `own` counts this thread's columns.
    const u32 column = (own / NEIGHBOURS * 4 + lane_id() % 4) * NEIGHBOURS + own % NEIGHBOURS;
    Position at;
    locate(0, column, RESULT_VEC, at);
    float held[COLUMN_OPERANDS + 1][RESULT_VEC];
    UNROLL
    for (int n = 0; n < COLUMN_OPERANDS; ++n) {
      UNROLL
      for (int e = 0; e < RESULT_VEC; ++e) held[n][e] = fetch_held(&results.epilogue, n, moved(at, RESULT_AXIS, e));
    }
    UNROLL
    for (int i = 0; i < 2 * SIXTEENS; ++i) {
      if (!locate(8 * i + lane_id() / 4, column, RESULT_VEC, at)) continue;
      float x[VALUES * RESULT_VEC];
      UNROLL
      for (int n = 0; n < ACCUMULATOR_SETS * RESULT_VEC; ++n) {
        const int e = own + n % RESULT_VEC;
        x[n] = value_of(accumulators[n / RESULT_VEC][i / 2][e / 2][i % 2 * 2 + e % 2]);
      }
      finish_sums(&results, x, at, slice, &held[0][0]);
    }
  }
}
