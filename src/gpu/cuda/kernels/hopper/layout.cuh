// How a block of the Hopper GEMM is made up. hopper_gemm.cpp defines the constants, and mirrors the sizes.
//
// One thread loads. The other warpgroups form TEAMS teams of TEAM_SIZE; a team computes a whole tile. With several
// teams, one multiplies while the others finish their tiles. With SPLIT_K, a cluster shares a tile's depth.
#pragma once
#include "gpu/cuda/kernels/ptx/barrier.cuh"
#include "gpu/cuda/kernels/ptx/warp.cuh"

constexpr u32 CONSUMER_WARPS = 4 * TEAMS * TEAM_SIZE;
constexpr int SLABS = TILE_M / 64 / TEAM_SIZE;  // of 64 rows, for each warpgroup
constexpr u32 A_BYTES = TILE_M * K_BYTES;
constexpr u32 B_BYTES = TILE_N * K_BYTES;
constexpr u32 PIECE_BYTES = 16 * PIECE_ROW_BYTES;  // what a warp stores at once
constexpr int OWN_COLUMNS = TILE_N / SPLIT_K;      // those that a block finishes

using Sums = float[SLABS][TILE_N / 2];

struct SharedMemory {
  // With RESIDENT_B, the block keeps its columns, and all their depth stays in shared memory.
  static constexpr u32 B_START = STAGES * A_BYTES;
  static constexpr u32 EXCHANGE_START = (B_START + (RESIDENT_B ? K_BLOCKS : STAGES) * B_BYTES + 1023) / 1024 * 1024;
  static constexpr u32 BARRIERS_START =
      EXCHANGE_START + (SPLIT_K > 1 ? TILE_M * TILE_N * 4 : CONSUMER_WARPS * PIECES * PIECE_BYTES);
  static_assert(BARRIERS_START + 8 * (2 * STAGES + TEAMS + CONSUMER_WARPS) == SHARED_BYTES);

  u32 base;

  FUNC u32 a(u32 stage) const { return base + stage * A_BYTES; }
  FUNC u32 b(u32 stage, u32 k_block) const { return base + B_START + (RESIDENT_B ? k_block : stage) * B_BYTES; }
  // Pieces on their way out, or the partial sums of a split.
  FUNC u32 exchange() const { return base + EXCHANGE_START; }

  FUNC Barrier barrier(u32 index) const { return {base + BARRIERS_START + 8 * index}; }
  FUNC Barrier full(u32 stage) const { return barrier(stage); }
  FUNC Barrier empty(u32 stage) const { return barrier(STAGES + stage); }
  FUNC Barrier turn(u32 team) const { return barrier(2 * STAGES + team); }
  // Counts what arrives in the exchange area for one warp.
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

// This block's share of the depth.
FUNC u32 split_rank() { return blockIdx.x % SPLIT_K; }
FUNC u32 first_k_block() { return split_rank() * K_BLOCKS / SPLIT_K; }
FUNC u32 end_k_block() { return (split_rank() + 1) * K_BLOCKS / SPLIT_K; }
