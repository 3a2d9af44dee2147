// Stores results through shared memory and the copy engine. Each warp works alone, on pieces of 16 rows of 64 or 128
// bytes, and has PIECES buffers for them.
//
// With TILE_OPERAND (a residual, say) there is a buffer for every piece. The operand is loaded into them during the
// main loop, and the results replace it.
#pragma once
#include "gpu/cuda/kernels/hopper/finisher.cuh"
#include "gpu/cuda/kernels/ptx/tma.cuh"

struct StagedOutput {
  static constexpr int PIECE_COLUMNS = PIECE_ROW_BYTES / sizeof(DST_T);
  static constexpr int PIECES_ACROSS = TILE_N / PIECE_COLUMNS;
  static_assert(TILE_OPERAND ? PIECES == SLABS * PIECES_ACROSS : SLABS * PIECES_ACROSS % PIECES == 0);

  SharedMemory shared;
  Seat seat;
  const TensorMap& dst;
  const TensorMap& operand;
  u64 policy;

  FUNC u32 buffer(int slab, int across) const {
    return shared.exchange() + (seat.warp * PIECES + (slab * PIECES_ACROSS + across) % PIECES) * PIECE_BYTES;
  }
  // The copy engine's swizzle: 16-byte chunks are permuted by the number of the 128 bytes that they lie in.
  FUNC static u32 swizzled(u32 piece, u32 row, u32 byte) {
    return piece + row * PIECE_ROW_BYTES + (byte ^ row * PIECE_ROW_BYTES / 128 % (PIECE_ROW_BYTES / 16) * 16);
  }

  FUNC void begin(const Finisher& finisher) const {
    if (!TILE_OPERAND || !elect_one()) return;
    const Tile tile = finisher.tile;
    const Barrier inbox = shared.inbox(seat.warp);
    wait_for_stores<0>();
    inbox.arrive_and_expect(PIECES * PIECE_BYTES);
    UNROLL
    for (int slab = 0; slab < SLABS; ++slab) {
      UNROLL
      for (int across = 0; across < PIECES_ACROSS; ++across) {
        load_box(ToShared{buffer(slab, across), inbox}, operand, tile.column + across * PIECE_COLUMNS, tile.group,
                 tile.row + seat.row(slab));
      }
    }
  }

  // Finishes the 16 x 16 results from column 16 * block on, and puts them in their piece.
  FUNC void stage(const Finisher& finisher, float* x, int slab, int block, u32 piece) const {
    const u32 lane = lane_id();
    const u32 byte = 16 * block % PIECE_COLUMNS * sizeof(DST_T);
    const u32 matrix_row = swizzled(piece, lane % 16, byte + lane / 16 * 16);
    u32 words[4];
    if (TILE_OPERAND && sizeof(DST_T) == 2) load_matrices(words, matrix_row);
    UNROLL
    for (int j = 0; j < 2; ++j) {
      Finisher::Held held = finisher.held_for(2 * block + j);
      float* own = held.values[CHANNEL_OPERANDS];
      UNROLL
      for (int h = 0; h < 2; ++h) {
        float* pair = x + 4 * j + 2 * h;
        const u32 row = lane / 4 + 8 * h;
        const u32 column = 8 * j + 2 * (lane % 4);
#if DST_BYTES == 2
        if (TILE_OPERAND)
          own[0] = WIDEN(DST_T, words[2 * j + h] & 0xffff), own[1] = WIDEN(DST_T, words[2 * j + h] >> 16);
        finisher.apply(pair, seat.row(slab) + row, 16 * block + column, held);
        words[2 * j + h] = JOIN(pack_, DST_T)<RELU_IN_PACK>(pair[0], pair[1]);
#else
        const u32 place = swizzled(piece, row, byte + 4 * column);
        if (TILE_OPERAND) {
          const float2 values = load_shared_pair(place);
          own[0] = values.x, own[1] = values.y;
        }
        finisher.apply(pair, seat.row(slab) + row, 16 * block + column, held);
        store_shared_pair(place, pair[0], pair[1]);
#endif
      }
    }
    if (sizeof(DST_T) == 2) store_matrices(matrix_row, words);
  }

  // `count` is how many tiles this warp has finished before.
  FUNC void finish(const Finisher& finisher, Sums& sums, u32 count) const {
    const Tile tile = finisher.tile;
    if (TILE_OPERAND) shared.inbox(seat.warp).wait(count % 2);
    UNROLL
    for (int slab = 0; slab < SLABS; ++slab) {
      UNROLL
      for (int across = 0; across < PIECES_ACROSS; ++across) {
        const u32 piece = buffer(slab, across);
        if (!TILE_OPERAND) wait_for_stores<PIECES - 1>();
        __syncwarp();
        UNROLL
        for (int b = 0; b < PIECE_COLUMNS / 16; ++b) {
          const int block = across * PIECE_COLUMNS / 16 + b;
          stage(finisher, sums[slab] + 8 * block, slab, block, piece);
        }
        publish_to_copy_engine();
        __syncwarp();
        if (elect_one())
          store_box(dst, policy, piece, tile.column + across * PIECE_COLUMNS, tile.group, tile.row + seat.row(slab));
      }
    }
  }

  // Shared memory must outlast the stores.
  FUNC void end() const { wait_for_stores<0>(); }
};
