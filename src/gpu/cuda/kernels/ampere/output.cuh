// Finishes and stores the sums of mma.sync from registers. The kernel holds the first CHANNEL_OPERANDS operands of the
// epilogue, which vary only along the columns.
#pragma once
#include "gpu/cuda/kernels/ptx/warp.cuh"

// The column that a line of B must hold. They are dealt so that the four pairs that a thread gets from each 32 lines
// are 8 neighbours, which it can store as one vector.
FUNC u32 column_of_line(u32 line) { return line / 32 * 32 + line % 8 / 2 * 8 + line % 32 / 8 * 2 + line % 2; }

// locate(i, at) sets `at` to the first column of the warp's row i, and tells whether that row exists.
template <int SIXTEENS, int EIGHTS, class Locate>
FUNC void store_sums(const float (&sums)[SIXTEENS][EIGHTS][4], u32 group, u32 first_column, const Epilogue& epilogue,
                     DST_T* dst, Locate locate) {
  UNROLL
  for (int own = 0; own < 2 * EIGHTS; own += DST_RUN) {  // counts this thread's columns
    const u32 column = first_column + own / 8 * 32 + lane_id() % 4 * 8 + own % 8;
    if (column >= COLUMNS) continue;
    float held[CHANNEL_OPERANDS + 1][DST_RUN];
    UNROLL
    for (int n = 0; n < CHANNEL_OPERANDS; ++n) {
      UNROLL
      for (int e = 0; e < DST_RUN; ++e) held[n][e] = fetch_held(&epilogue, n, result_at(0, group, column + e));
    }
    UNROLL
    for (int i = 0; i < 2 * SIXTEENS; ++i) {
      Position at;
      if (!locate(8 * i + lane_id() / 4, at)) continue;
      at.d[1] = group * COLUMNS + column;
      float x[DST_RUN];
      UNROLL
      for (int e = 0; e < DST_RUN; ++e) x[e] = sums[i / 2][(own + e) / 2][i % 2 * 2 + (own + e) % 2];
      apply_epilogue(&epilogue, x, at, &held[0][0]);
      STORE(DST_T, dst + dst_offset(at), x, DST_RUN);
    }
  }
}
