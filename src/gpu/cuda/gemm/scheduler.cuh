// Which tiles a block computes, and where their results go. Each layer of the result has extent.rows rows, and
// extent.columns columns in each group.
//
// The includer defines HAS_GROUPS, and bool locate(Sizes, Tile, row, column, Position& at). That sets `at` to a place
// inside dst for every row and column within those limits, and tells whether that result is really wanted there.
#pragma once
#include "gpu/cuda/gemm/tile_order.h"

// A persistent block takes one tile in each wave, and any other block takes a single tile. SHARERS consecutive blocks
// take the same tile (split-K), and STACKED blocks take tiles that lie one above the other (multicast).
template <bool IS_PERSISTENT, u32 SHARERS, u32 STACKED>
struct Scheduler {
  static constexpr u32 CLUSTER = SHARERS * STACKED;

  const Extent& extent;
  const Results& results;

  FUNC u32 number(u32 wave) const { return tile_number(blockIdx.x / CLUSTER, gridDim.x / CLUSTER, wave, STRIPED); }
  FUNC bool has(u32 wave) const { return IS_PERSISTENT ? number(wave) < extent.order.count : wave == 0; }
  FUNC Tile tile(u32 wave) const {
    TileIndex index = extent.order.at(number(wave), LAYERED || IS_PARALLEL, STRIPED);
    const u32 slices = slices_at_once(&results);
    const u32 group = HAS_GROUPS ? extent.group_tiles.take_quotient(index.column) : 0;
    return {LAYERED ? index.layer / slices : 0, LAYERED ? index.layer % slices : index.layer,
            (index.row * STACKED + blockIdx.x % STACKED) * TILE_M, group, index.column * TILE_N};
  }
};

// Locates the vector of results that starts at this row and column of a tile. Past the end, `at` repeats the last
// vector, so that operands are read in bounds.
FUNC bool locate_in(const Sizes& sizes, const Extent& extent, Tile tile, u32 row, u32 column, int vector_width,
                    Position& at) {
  row += tile.row;
  column += tile.column;
  const bool is_wanted = locate(sizes, tile, min(row, extent.rows - 1), min(column, extent.columns - vector_width), at);
  return is_wanted && row < extent.rows && column < extent.columns;
}
