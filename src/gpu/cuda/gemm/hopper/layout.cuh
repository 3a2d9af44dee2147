// How a block of the Hopper GEMM is made up. hopper_gemm.cpp defines the constants, and mirrors the sizes.
//
// One thread loads. The other warpgroups form TEAMS teams of TEAM_SIZE; a team computes a whole tile. With several
// teams, one multiplies while the others finish their tiles. With SPLIT_K, a cluster shares a tile's depth. With a
// PAIR of 2, a cluster has two tiles of the same columns, and each block loads half of B for both.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"
#include "gpu/cuda/ptx/barrier.cuh"
#include "gpu/cuda/ptx/warp.cuh"

constexpr u32 CONSUMER_WARPS = 4 * TEAMS * TEAM_SIZE;
constexpr int SLABS = TILE_M / 64 / TEAM_SIZE;  // of 64 rows, for each warpgroup
// A stage has A_ROWS lines for each plane of A, and TILE_N of B for each sum. A_ROWS is less than TILE_M if the whole
// result has no more rows: the rest are then made of whatever follows, and never stored.
// With SHIFTS, a stage has as many blocks of B. Each multiplies the rows of A from SHIFT_ROWS further down.
constexpr u32 A_LINES = A_PLANES * A_ROWS;
constexpr u32 B_LINES = SUMS * TILE_N;
constexpr u32 A_BYTES = A_LINES * K_BYTES;
constexpr u32 B_BYTES = SHIFTS * B_LINES * K_BYTES;
constexpr u32 BLOCK_DEPTH = K_BYTES / sizeof(SRC_T);
constexpr u32 PIECE_BYTES = 16 * PIECE_ROW_BYTES;  // what a warp stores at once
constexpr int OWN_COLUMNS = TILE_N / SPLIT_K;      // those that a block finishes

using Sums = Sum[SLABS][B_LINES / 2];

struct SharedMemory {
  // With RESIDENT_BLOCKS, the block keeps its columns, and all their depth stays in shared memory.
  static constexpr u32 B_START = STAGES * A_BYTES;
  static constexpr u32 EXCHANGE_START =
      (B_START + (RESIDENT_BLOCKS > 0 ? RESIDENT_BLOCKS : STAGES) * B_BYTES + 1023) / 1024 * 1024;
  static constexpr u32 TABLES_START =
      EXCHANGE_START + (SPLIT_K > 1 ? TILE_M * B_LINES * 4 : CONSUMER_WARPS * PIECES * PIECE_BYTES);
  static constexpr u32 BARRIERS_START = TABLES_START + CONSUMER_WARPS * TABLE_BYTES;
  static_assert(BARRIERS_START + 8 * (2 * STAGES + TEAMS + CONSUMER_WARPS) == SHARED_BYTES);

  u32 base;

  FUNC u32 a(u32 stage) const { return base + stage * A_BYTES; }
  FUNC u32 b(u32 stage, u32 k_block) const {
    return base + B_START + (RESIDENT_BLOCKS > 0 ? k_block : stage) * B_BYTES;
  }
  // Pieces on their way out, or the partial sums of a split.
  FUNC u32 exchange() const { return base + EXCHANGE_START; }
  FUNC u32 table(u32 warp) const { return base + TABLES_START + warp * TABLE_BYTES; }

  FUNC Barrier barrier(u32 index) const { return {base + BARRIERS_START + 8 * index}; }
  FUNC Barrier full(u32 stage) const { return barrier(stage); }
  FUNC Barrier empty(u32 stage) const { return barrier(STAGES + stage); }
  FUNC Barrier turn(u32 team) const { return barrier(2 * STAGES + team); }
  // Counts the partial sums that arrive for one warp.
  FUNC Barrier inbox(u32 warp) const { return barrier(2 * STAGES + TEAMS + warp); }
};

// A consumer thread's place.
struct Seat {
  u32 warp;

  FUNC u32 team() const { return TEAMS == 1 ? 0 : warp / (4 * TEAM_SIZE); }
  // The warpgroup's first row in the tile, and the warp's first row in one of its slabs.
  FUNC u32 warpgroup_row() const { return warp / 4 % TEAM_SIZE * SLABS * 64; }
  FUNC u32 row(int slab) const { return warpgroup_row() + slab * 64 + warp % 4 * 16; }
};

FUNC u32 split_rank() { return blockIdx.x % SPLIT_K; }

// This block's share of a tile's blocks of depth.
struct Span {
  u32 first, end;

  FUNC static Span of(u32 k_blocks, u32 slice, const Results& results) {
    if (SPLIT_K > 1) return {split_rank() * k_blocks / SPLIT_K, (split_rank() + 1) * k_blocks / SPLIT_K};
    return {slice_start(&results, slice, k_blocks), slice_start(&results, slice + 1, k_blocks)};
  }
};
