// Which tiles a block computes, and where their results go. Each layer of the result has `rows` rows, and GROUPS times
// COLUMNS columns.
//
// The includer defines bool locate(Tile, row, column, Position& at). It sets `at` to a place inside dst for every row
// and column within those limits, and tells whether that result is really wanted there.
#pragma once
#include "gpu/cuda/gemm/tile_order.h"

constexpr u32 TILES_PER_GROUP = (COLUMNS + TILE_N - 1) / TILE_N;
constexpr u32 TILES_PER_ROW = GROUPS * TILES_PER_GROUP;

// The sizes that are launch arguments.
struct Extent {
  u32 rows;
  u32 layers;
  u32 size_k;  // It is read only where K depends on the batch.
};

// A persistent block takes one tile in each wave, and any other block takes a single tile. SHARERS consecutive blocks
// take the same tile (split-K), and STACKED blocks take tiles that lie one above the other (multicast).
template <bool IS_PERSISTENT, u32 SHARERS, u32 STACKED>
struct Scheduler {
  static constexpr u32 CLUSTER = SHARERS * STACKED;

  TileOrder order;
  u32 slices;

  FUNC Scheduler(Extent extent, const Results& results)
      : order{(LAYERED ? extent.layers : 1) * slices_at_once(&results),
              (extent.rows + STACKED * TILE_M - 1) / (STACKED * TILE_M), TILES_PER_ROW, BAND, STRIPE},
        slices(slices_at_once(&results)) {}

  FUNC u32 number(u32 wave) const { return tile_number(blockIdx.x / CLUSTER, gridDim.x / CLUSTER, wave, STRIPE > 0); }
  FUNC bool has(u32 wave) const { return IS_PERSISTENT ? number(wave) < order.count() : wave == 0; }
  FUNC Tile tile(u32 wave) const {
    const TileIndex index = order.at(number(wave));
    return {LAYERED ? index.layer / slices : 0, LAYERED ? index.layer % slices : index.layer,
            (index.row * STACKED + blockIdx.x % STACKED) * TILE_M, GROUPS == 1 ? 0 : index.column / TILES_PER_GROUP,
            index.column % TILES_PER_GROUP * TILE_N};
  }
};

// Locates the vector of results that starts at this row and column of a tile. Past the end, `at` repeats the last
// vector, so that operands are read in bounds.
FUNC bool locate_in(Tile tile, u32 rows, u32 row, u32 column, int vector_width, Position& at) {
  row += tile.row;
  column += tile.column;
  const bool is_wanted = locate(tile, min(row, rows - 1), min(column, u32(COLUMNS - vector_width)), at);
  return is_wanted && row < rows && (COLUMNS % TILE_N == 0 || column < COLUMNS);
}
