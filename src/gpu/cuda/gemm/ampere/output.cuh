// Finishes and stores the sums of mma.sync from registers. The kernel holds the first COLUMN_OPERANDS operands of the
// epilogue, which are the same for all rows of a tile.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"
#include "gpu/cuda/ptx/warp.cuh"

// Where lines of B can be put in any order, they are dealt: this is the column that a line must hold. The four pairs
// that a thread gets from each 32 lines are then 8 neighbours, which it can store as one vector.
FUNC u32 column_of_line(u32 line) { return line / 32 * 32 + line % 8 / 2 * 8 + line % 32 / 8 * 2 + line % 2; }

// locate(row, column, run, at) is locate_in for a row and a column of the warp.
template <bool IS_DEALT, int SIXTEENS, int EIGHTS, class Locate>
FUNC void store_sums(const Sum (*sums)[SIXTEENS][EIGHTS][4], const Results& results, u32 slice, Locate locate) {
  constexpr int NEIGHBOURS = IS_DEALT ? 8 : 2;
  UNROLL
  for (int own = 0; own < 2 * EIGHTS; own += RESULT_RUN) {  // counts this thread's columns
    const u32 column = (own / NEIGHBOURS * 4 + lane_id() % 4) * NEIGHBOURS + own % NEIGHBOURS;
    Position at;
    locate(0, column, RESULT_RUN, at);
    float held[COLUMN_OPERANDS + 1][RESULT_RUN];
    UNROLL
    for (int n = 0; n < COLUMN_OPERANDS; ++n) {
      UNROLL
      for (int e = 0; e < RESULT_RUN; ++e) held[n][e] = fetch_held(&results.epilogue, n, moved(at, RESULT_AXIS, e));
    }
    UNROLL
    for (int i = 0; i < 2 * SIXTEENS; ++i) {
      if (!locate(8 * i + lane_id() / 4, column, RESULT_RUN, at)) continue;
      float x[VALUES * RESULT_RUN];
      UNROLL
      for (int n = 0; n < SUMS * RESULT_RUN; ++n) {
        const int e = own + n % RESULT_RUN;
        x[n] = value_of(sums[n / RESULT_RUN][i / 2][e / 2][i % 2 * 2 + e % 2]);
      }
      finish_sums(&results, x, at, slice, &held[0][0]);
    }
  }
}
