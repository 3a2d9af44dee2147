// Applies the epilogue to accumulators in the order in which wgmma leaves them: pairs of neighbouring columns.
//
// The kernel holds the first COLUMN_OPERANDS operands, which are the same for all rows of a tile; with TILE_OPERAND it
// also holds one that is laid out like dst.
#pragma once
#include "gpu/cuda/gemm/hopper/layout.cuh"
#include "gpu/cuda/gemm/scheduler.cuh"

// A Pair holds two neighbouring results, as vectors of the width that the epilogue takes.
struct Pair {
  float vectors[2 / RESULT_VEC][VALUES * RESULT_VEC];

  FUNC float& at(int value, int e) { return vectors[e / RESULT_VEC][value * RESULT_VEC + e % RESULT_VEC]; }
  // Takes this lane's pair from a slab's accumulators: row 8 * h + lane / 4, in the 8 columns from 8 * j.
  FUNC void take(const Accumulator* slab, int j, int h) {
    UNROLL
    for (int i = 0; i < 2 * ACCUMULATOR_SETS; ++i)
      at(i / 2, i % 2) = value_of(slab[i / 2 * TILE_N / 2 + 4 * j + 2 * h + i % 2]);
  }
};

struct TileEpilogue {
  static constexpr int SPANS = (OWN_COLUMNS + 63) / 64;

  const Results& results;
  const Extent& extent;
  Tile tile;  // Its column is the first one that this block finishes.
  // Each lane has two of every 64 columns, and shuffles distribute them. The scale and the bias of integers would need
  // more shuffles than there are results, so with TABLE_BYTES a warp keeps its two operands in shared memory.
  u32 table;
  float column_values[SPANS][COLUMN_OPERANDS + 1][2];

  FUNC TileEpilogue(const Results& results, const Extent& extent, u32 table)
      : results(results), extent(extent), table(table) {}

  FUNC bool locate(u32 row, u32 column, int vector_width, Position& at) const {
    return locate_in(results.epilogue.sizes, extent, tile, row, column, vector_width, at);
  }
  FUNC Position position(u32 row, u32 column, int vector_width) const {
    Position at;
    locate(row, column, vector_width, at);
    return at;
  }

  FUNC void move_to(Tile whole) {
    tile = whole;
    tile.column += split_rank() * OWN_COLUMNS;
  }

  FUNC void warm_cache() const {
    UNROLL
    for (int n = 0; n < COLUMN_OPERANDS; ++n)
      prefetch_to_l2(held_address(&results.epilogue, n, position(0, lane_id() * OWN_COLUMNS / 32, 1)));
  }

  // This is called before the main loop, which hides the loads.
  FUNC void fetch_column_values() {
    UNROLL
    for (int span = 0; span < SPANS; ++span) {
      UNROLL
      for (int n = 0; n < COLUMN_OPERANDS; ++n) {
        UNROLL
        for (int e = 0; e < 2; ++e)
          column_values[span][n][e] = fetch_held(&results.epilogue, n, position(0, 64 * span + 2 * lane_id() + e, 1));
      }
    }
  }

  FUNC void fill_table() const {
#if TABLE_BYTES > 0
    UNROLL
    for (int span = 0; span < SPANS; ++span) {
      const auto& x = column_values[span];
      store_shared_chunk(table + (32 * span + lane_id()) * 16,
                         {bits_of(x[0][0]), bits_of(x[0][1]), bits_of(x[1][0]), bits_of(x[1][1])});
    }
#endif
  }

  // held_for returns the operand values for columns 8 * j to 8 * j + 7. The whole warp must call it.
  struct Held {
    float values[COLUMN_OPERANDS + 1][2];
  };
  FUNC Held held_for(int j) const {
#if TABLE_BYTES > 0
    const float4 x = load_shared_four(table + (4 * j + lane_id() % 4) * 16);
    return {{{x.x, x.y}, {x.z, x.w}}};
#else
    Held held = {};
    UNROLL
    for (int n = 0; n < COLUMN_OPERANDS; ++n) {
      UNROLL
      for (int e = 0; e < 2; ++e)
        held.values[n][e] = __shfl_sync(~0u, column_values[j / 8][n][e], j % 8 * 4 + lane_id() % 4);
    }
    return held;
#endif
  }

  // Finishes the pair that starts at this row and column of the tile.
  FUNC void apply(Pair& pair, u32 row, u32 column, const Held& held) const {
    UNROLL
    for (int e = 0; e < 2; e += RESULT_VEC) {
      float values[COLUMN_OPERANDS + 1][RESULT_VEC];
      UNROLL
      for (int n = 0; n <= COLUMN_OPERANDS; ++n) {
        UNROLL
        for (int i = 0; i < RESULT_VEC; ++i) values[n][i] = held.values[n][e + i];
      }
      apply_epilogue(&results.epilogue, pair.vectors[e / RESULT_VEC], position(row, column + e, RESULT_VEC),
                     &values[0][0]);
    }
  }
};
