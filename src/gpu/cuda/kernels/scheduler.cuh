// Which tiles a block computes. The result has `rows` rows, and GROUPS times COLUMNS columns.
#pragma once

struct Tile {
  u32 row;
  u32 group;
  u32 column;  // within the group
};

constexpr u32 TILES_PER_GROUP = (COLUMNS + TILE_N - 1) / TILE_N;
constexpr u32 TILES_PER_ROW = GROUPS * TILES_PER_GROUP;

// Columns go fastest, so that blocks that run together share rows of A in the L2 cache.
FUNC Tile tile_at(u32 number) {
  return {number / TILES_PER_ROW * TILE_M, number / TILES_PER_GROUP % GROUPS, number % TILES_PER_GROUP * TILE_N};
}

// A persistent block takes every so many tiles; another takes one. SHARERS blocks in a row take the same ones.
template <bool IS_PERSISTENT, u32 SHARERS>
struct Scheduler {
  u32 rows;

  FUNC u32 per_column() const { return (rows + TILE_M - 1) / TILE_M; }
  FUNC u32 number(u32 round) const { return blockIdx.x / SHARERS + round * (gridDim.x / SHARERS); }
  FUNC bool has(u32 round) const { return IS_PERSISTENT ? number(round) < per_column() * TILES_PER_ROW : round == 0; }
  FUNC Tile tile(u32 round) const { return tile_at(number(round)); }
};
