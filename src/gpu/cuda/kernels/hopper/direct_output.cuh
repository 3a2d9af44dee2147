// Stores results from registers, in any layout and type. With SPLIT_K, the blocks of a cluster first send their partial
// sums to the one that owns those columns, which adds them in the order of rank: no scratchpad, and the same bits on
// every run.
#pragma once
#include "gpu/cuda/kernels/hopper/finisher.cuh"

struct DirectOutput {
  static constexpr int OWN_EIGHTS = OWN_COLUMNS / 8;
  static constexpr u32 INBOX_BYTES = SLABS * 16 * TILE_N * 4;  // for each warp

  SharedMemory shared;
  Seat seat;
  DST_T* dst;

  // Where a thread's four sums from block `rank` arrive.
  FUNC u32 slot(u32 rank, int slab, int j) const {
    return shared.exchange() + seat.warp * INBOX_BYTES +
           (((rank * SLABS + slab) * OWN_EIGHTS + j) * 32 + lane_id()) * 16;
  }

  FUNC void begin(const Finisher&) const {
    if (SPLIT_K > 1 && lane_id() == 0) shared.inbox(seat.warp).arrive_and_expect(INBOX_BYTES);
  }

  // Leaves the complete sums of this block's columns at the start of each slab.
  FUNC void reduce(Sums& sums) const {
    UNROLL
    for (int slab = 0; slab < SLABS; ++slab) {
      UNROLL
      for (int j = 0; j < TILE_N / 8; ++j) {
        send_four(j / OWN_EIGHTS, slot(split_rank(), slab, j % OWN_EIGHTS), sums[slab] + 4 * j,
                  shared.inbox(seat.warp));
      }
    }
    shared.inbox(seat.warp).wait(0);
    UNROLL
    for (int slab = 0; slab < SLABS; ++slab) {
      UNROLL
      for (int j = 0; j < OWN_EIGHTS; ++j) {
        float* x = sums[slab] + 4 * j;
        x[0] = x[1] = x[2] = x[3] = 0;
        UNROLL
        for (int rank = 0; rank < SPLIT_K; ++rank) {
          const float4 part = load_shared_four(slot(rank, slab, j));
          x[0] += part.x, x[1] += part.y, x[2] += part.z, x[3] += part.w;
        }
      }
    }
  }

  FUNC void finish(const Finisher& finisher, Sums& sums, u32) const {
    if constexpr (SPLIT_K > 1) reduce(sums);
    const Tile tile = finisher.tile;
    const auto for_each_pair = [&](auto visit) {
      UNROLL
      for (int j = 0; j < OWN_EIGHTS; ++j) {
        const Finisher::Held held = finisher.held_for(j);
        UNROLL
        for (int i = 0; i < 2 * SLABS; ++i) {
          visit(sums[i / 2] + 4 * j + i % 2 * 2, seat.row(i / 2) + lane_id() / 4 + i % 2 * 8,
                8 * j + 2 * (lane_id() % 4), held);
        }
      }
    };
    // Two passes, so that the loads of operands need not wait for one another behind stores.
    for_each_pair([&](float* pair, u32 row, u32 column, const auto& held) { finisher.apply(pair, row, column, held); });
    for_each_pair([&](float* pair, u32 row, u32 column, const auto&) {
      UNROLL
      for (int e = 0; e < 2; e += DST_RUN) {
        if (tile.row + row >= finisher.rows || tile.column + column + e >= COLUMNS) continue;
        STORE(DST_T, dst + dst_offset(result_at(tile.row + row, tile.group, tile.column + column + e)), pair + e,
              DST_RUN);
      }
    });
  }

  FUNC void end() const {}
};
