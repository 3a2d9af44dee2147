// How the streaming matmul divides its work and its shared memory.
//
// A tile is 16 columns of dst, a step is 128 of K, and a unit is the weights of one matrix for one tile and step. A
// block takes all of K for a few tiles. Its teams of warps take the steps in turn, each through a ring of stages of its
// own, and the warps of a team divide the tiles.
//
// The host defines:
//   ROWS             the most rows of a block: 1, or a multiple of 8
//   WARP_TILES       the tiles of a warp. With the ACCUMULATOR_SETS matrices they make 1 or 2 units
//   TEAM_WARPS       the warps of a team
//   TEAMS            the teams of a block; at most 15 if they have several warps, because each then needs a barrier
//   STAGES           the stages of a ring, each of STAGE_BYTES
//   WEIGHT_BITS      4, 8 or 16
//   GROUPS           the parts of a step that have scales or zero points of their own
//   PACKED_WEIGHTS   the columns of a step lie side by side
//   HAS_SCALES, HAS_ZERO_POINTS, and DENSE_TABLES if dense_tables.cuh can read them
#pragma once
#include "gpu/cuda/ptx/dequantize.cuh"
#include "gpu/cuda/ptx/warp.cuh"

constexpr int TILE_COLUMNS = 16;
constexpr int STEP_K = 128;
constexpr int CHUNK_BYTES = 16;  // One lane copies this much at a time, and it is a row of ldmatrix.

constexpr int BLOCK_COLUMNS = TEAM_WARPS * WARP_TILES * TILE_COLUMNS;
constexpr int THREADS = 32 * TEAM_WARPS * TEAMS;
constexpr int WARP_UNITS = ACCUMULATOR_SETS * WARP_TILES;
constexpr int ROW_TILES = (ROWS + 7) / 8;  // An mma takes 8 rows of src.

constexpr int COLUMN_BYTES = STEP_K * WEIGHT_BITS / 8;
constexpr int COLUMN_CHUNKS = COLUMN_BYTES / CHUNK_BYTES;
constexpr int UNIT_BYTES = TILE_COLUMNS * COLUMN_BYTES;
constexpr int SRC_ROW_BYTES = STEP_K * sizeof(SRC_T);
constexpr int SRC_ROW_CHUNKS = SRC_ROW_BYTES / CHUNK_BYTES;
// A word of weights expands to this many registers, each with a pair of 16-bit values.
constexpr int PAIRS_PER_WORD = 16 / WEIGHT_BITS;

// A stage holds one step: the units, the rows of src, and the scales and zero points.
constexpr int SRC_START = TEAM_WARPS * WARP_UNITS * UNIT_BYTES;
constexpr int TABLES_START = SRC_START + ROWS * SRC_ROW_BYTES;

// This is a thread's place in the block, and the block's in the problem.
struct Place {
  u32 lane;
  u32 team;
  u32 member;  // This is the warp's number in its team.
  u32 batch;
  int first_row;
  int block_column;
  int warp_column;

  // Blocks that read the same weights are neighbours, so that they meet in the L2 cache.
  FUNC explicit Place(const Sizes sizes) {
    const u32 warp = warp_id();
    lane = lane_id();
    team = warp / TEAM_WARPS;
    member = warp % TEAM_WARPS;
    uindex_t block = group_id();
    first_row = take_digit(&block, sizes.row_blocks) * ROWS;
    block_column = take_digit(&block, sizes.column_blocks) * BLOCK_COLUMNS;
    warp_column = block_column + member * WARP_TILES * TILE_COLUMNS;
    batch = block;
  }

  // Returns an offset in a stage. The warp's units are the tiles of one matrix, or one tile of each of two.
  FUNC u32 first_unit() const { return member * WARP_UNITS * UNIT_BYTES; }
};

// These two swizzle the chunks within each 128 bytes, so that neither cp.async nor the reads meet bank conflicts.
// ldmatrix reads the same chunk of every second column.
FUNC u32 weights_chunk(u32 column, u32 chunk) { return ((column * COLUMN_CHUNKS + chunk) ^ column / 2) * CHUNK_BYTES; }
// A read of src takes PAIRS_PER_WORD neighbouring chunks from each row.
FUNC u32 src_chunk(u32 row, u32 chunk) {
  return row * SRC_ROW_BYTES + (chunk ^ row * PAIRS_PER_WORD % 8) * CHUNK_BYTES;
}

// Moves a swizzled address on by a swizzled offset. The lines and chunks of the two must have no bits in common. So a
// lane needs one register for all its addresses.
FUNC u32 swizzled_sum(u32 address, u32 offset) { return (address ^ offset % 128) + offset / 128 * 128; }
