// Applies the epilogue to sums in the order in which wgmma leaves them: pairs of neighbouring columns.
//
// The kernel holds the first CHANNEL_OPERANDS operands, which vary only along the columns; with TILE_OPERAND it also
// holds one that is laid out like dst.
#pragma once
#include "gpu/cuda/kernels/hopper/layout.cuh"
#include "gpu/cuda/kernels/scheduler.cuh"

struct Finisher {
  static constexpr int SPANS = (OWN_COLUMNS + 63) / 64;

  const Epilogue& epilogue;
  u32 rows;
  Tile tile;  // from the first column that this block finishes
  // Each lane has two of every 64 columns, and shuffles deal them out.
  float channel_values[SPANS][CHANNEL_OPERANDS + 1][2];

  FUNC Finisher(const Epilogue& epilogue, u32 rows) : epilogue(epilogue), rows(rows) {}

  // Rows and columns past the end repeat the last run, so that operands are read in bounds.
  FUNC Position position(u32 row, u32 column, int run) const {
    return result_at(min(tile.row + row, rows - 1), tile.group, min(tile.column + column, u32(COLUMNS - run)));
  }

  FUNC void move_to(Tile whole) { tile = {whole.row, whole.group, whole.column + split_rank() * OWN_COLUMNS}; }

  FUNC void warm_cache() const {
    UNROLL
    for (int n = 0; n < CHANNEL_OPERANDS; ++n)
      prefetch_to_l2(held_address(&epilogue, n, position(0, lane_id() * OWN_COLUMNS / 32, 1)));
  }

  // Called before the main loop, which hides the loads.
  FUNC void fetch_channel_values() {
    UNROLL
    for (int span = 0; span < SPANS; ++span) {
      UNROLL
      for (int n = 0; n < CHANNEL_OPERANDS; ++n) {
        UNROLL
        for (int e = 0; e < 2; ++e)
          channel_values[span][n][e] = fetch_held(&epilogue, n, position(0, 64 * span + 2 * lane_id() + e, 1));
      }
    }
  }

  // The values that the pairs in columns 8 * j to 8 * j + 7 need. The whole warp calls it.
  struct Held {
    float values[CHANNEL_OPERANDS + 1][2];
  };
  FUNC Held held_for(int j) const {
    Held held = {};
    UNROLL
    for (int n = 0; n < CHANNEL_OPERANDS; ++n) {
      UNROLL
      for (int e = 0; e < 2; ++e)
        held.values[n][e] = __shfl_sync(~0u, channel_values[j / 8][n][e], j % 8 * 4 + lane_id() % 4);
    }
    return held;
  }

  // Finishes the pair x that starts at this row and column of the tile.
  FUNC void apply(float* x, u32 row, u32 column, const Held& held) const {
    UNROLL
    for (int e = 0; e < 2; e += DST_RUN) {
      float values[CHANNEL_OPERANDS + 1][DST_RUN];
      UNROLL
      for (int n = 0; n <= CHANNEL_OPERANDS; ++n) {
        UNROLL
        for (int i = 0; i < DST_RUN; ++i) values[n][i] = held.values[n][e + i];
      }
      apply_epilogue(&epilogue, x + e, position(row, column + e, DST_RUN), &values[0][0]);
    }
  }
};
