// The shared memory and the parameters of sdpa_backward_wgmma.cu.
#pragma once
#include "gpu/cuda/ptx/scheduling.cuh"
#include "gpu/cuda/ptx/tma.cuh"
#include "gpu/cuda/sdpa_backward/tiles.cuh"

constexpr int WARPGROUP_ROWS = 64;
constexpr int WARPGROUP_WARPS = 4;
constexpr int WARPGROUP_THREADS = WARPGROUP_WARPS * WARP;
constexpr int CONSUMERS = TILE_ROWS / WARPGROUP_ROWS;  // This many warpgroups multiply.
constexpr int CONSUMER_WARPS = CONSUMERS * WARPGROUP_WARPS;

// The coordinates of the statistics are the query, the statistic, the head and the batch. Those of the others are the
// channel, the token, the head and the batch.
struct TensorMaps {
  TensorMap a[2], b[2], gradient[2];
  TensorMap statistics;
};

// Dynamic shared memory starts after the 1 KiB that the driver reserves. As a constant, the address spares the
// registers that the widest tilings lack. It holds only outside a cluster.
constexpr u32 SHARED_START = 1024;
constexpr u32 STAGING_BYTES = WARP_ROWS * BOX_ROW_BYTES;  // This is one warp's share of a box.
constexpr u32 TILE_RECORDS = 8;
constexpr u32 RECORD_BYTES = 16;
constexpr u32 A_AT = SHARED_START;
constexpr u32 B_AT = A_AT + A_STAGES * A_STAGE_BYTES;
constexpr u32 STAGING_AT = B_AT + B_STAGES * B_STAGE_BYTES;
constexpr u32 STATISTICS_AT = STAGING_AT + CONSUMER_WARPS * STAGING_BUFFERS * STAGING_BYTES;
constexpr u32 RECORDS_AT = STATISTICS_AT + B_STAGES * STATISTICS_BYTES;
constexpr u32 BARRIERS_AT = RECORDS_AT + TILE_RECORDS * RECORD_BYTES;
static_assert(BARRIERS_AT + (A_STAGES + B_STAGES) * 2 * sizeof(u64) <= SHARED_START + SHARED_BYTES);

FUNC u32 a_buffer(int operand, u32 stage) {
  return A_AT + stage * A_STAGE_BYTES + operand * operand_bytes(FOR_S, TILE_ROWS);
}
FUNC u32 b_buffer(int operand, u32 stage) {
  return B_AT + stage * B_STAGE_BYTES + operand * operand_bytes(FOR_S, BLOCK_COLUMNS);
}
FUNC u32 statistics_buffer(u32 stage) { return STATISTICS_AT + stage * STATISTICS_BYTES; }

// A producer fills a stage, and every consumer warp releases it.
struct StageBarriers {
  Barrier full, empty;
  FUNC void release() const { arrive_once_per_warp(empty); }
};
FUNC StageBarriers barriers_at(u32 index) { return {{BARRIERS_AT + 16 * index}, {BARRIERS_AT + 16 * index + 8}}; }
FUNC StageBarriers a_barriers(u32 stage) { return barriers_at(stage); }
FUNC StageBarriers b_barriers(u32 stage) { return barriers_at(A_STAGES + stage); }

// A Ring is a position in a ring of stages.
template <u32 STAGES>
struct Ring {
  u32 stage = 0;
  u32 phase = 0;
  u32 previous = 0;

  FUNC void advance() {
    previous = stage;
    if (STAGES > 1 && ++stage < STAGES) return;
    stage = 0;
    phase ^= 1;
  }
};

// A Job is a tile with the number of its blocks, which is 0 after the last tile.
struct Job : RowTile {
  int blocks;
};

FUNC Walk walk_of(const Sizes& sizes, const RowTile& tile) {
  return Walk(sizes, tile, Sequence(sizes, tile.batch).seen_by(tile.row, TILE_ROWS));
}

// Returns the blocks that some rows of a tile take. If they see nothing they take one, which adds only zeros.
FUNC int blocks_of(const Sizes& sizes, const RowTile& tile, int row, int count) {
  return max(1, walk_of(sizes, tile).blocks_for(sizes, Sequence(sizes, tile.batch).seen_by(row, count)));
}

// In each round every block of the grid takes one tile. Odd rounds are dealt backwards, which evens out the lengths.
FUNC Job find_job(const Sizes& sizes, u32 round) {
  const u32 index = round * gridDim.x + (round % 2 ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
  if (index >= sizes.tiles) return {};
  const RowTile tile = find_tile(sizes, index);
  return {tile, blocks_of(sizes, tile, tile.row, TILE_ROWS)};
}

// The producer of A tells the consumers their jobs. It is at most A_STAGES + 1 rounds ahead of them.
static_assert(A_STAGES + 2 <= TILE_RECORDS);
FUNC u32 record_of(u32 round) { return RECORDS_AT + round % TILE_RECORDS * RECORD_BYTES; }
FUNC void write_job(u32 round, const Job& job) {
  store_shared_chunk(record_of(round), {u32(job.row), u32(job.head), u32(job.batch), u32(job.blocks)});
}
FUNC Job read_job(u32 round) {
  const float4 words = load_shared_four(record_of(round));
  // The shuffle tells the compiler that the value is the same across the warp.
  const auto uniform = [](float word) { return __shfl_sync(~0u, __float_as_int(word), 0); };
  return {{uniform(words.x), uniform(words.y), uniform(words.z)}, uniform(words.w)};
}
