// The accumulators of a warp's 16 rows, and how they are stored straight from the registers.
#pragma once
#include "gpu/cuda/sdpa_backward/tiles.cuh"

struct Gradients {
  float sums[2][boxes_of(WIDER_OPERAND) * BOX_CHANNELS / 2];  // What a pass does not use takes no registers.

  // dS lacks the scale, which is applied once to the sums.
  FUNC static float factor_of(const Arguments& arguments, int operand) {
    return operand == FOR_S ? arguments.scale : 1;
  }

  // The rows from `length` on get zeros.
  FUNC void store(const Sizes& sizes, const Arguments& arguments, const RowTile& tile, int warp_row, int length) const {
    UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = warp_row + own_row(half);
      UNROLL
      for (int operand = 0; operand < 2; ++operand) {
        if (!makes_gradient(operand)) continue;
        if (HAS_PARTS) store_partial_row(sizes, arguments, tile, operand, half, row, row < length);
        if (!HAS_PARTS) store_row(sizes, arguments, tile, operand, half, row, row < length);
      }
    }
  }

 private:
  // Neighbouring threads trade a word, so that each store of a row fills a sector of 32 bytes.
  FUNC void store_row(const Sizes& sizes, const Arguments& arguments, const RowTile& tile, int operand, int half,
                      int row, bool is_token) const {
    const float factor = factor_of(arguments, operand);
    const bool is_odd = lane_id() % 2;
    const int first_channel = is_odd * CHUNK_CHANNELS + lane_id() % 4 / 2 * 4;
    SRC_T* to = (SRC_T*)token_at(arguments.gradient[operand], tile.batch, tile.head, row) + first_channel;
    UNROLL
    for (int step = 0; step < k_steps_of(operand); ++step) {
      const float* x = sums[operand] + 8 * step + 2 * half;
      const bool has_second_chunk = K_STEP * step + CHUNK_CHANNELS < channels_of(operand);
      const u32 first = is_token ? pack_pair(x[0] * factor, x[1] * factor) : 0;
      const u32 second = is_token && has_second_chunk ? pack_pair(x[4] * factor, x[5] * factor) : 0;
      const u32 traded = __shfl_xor_sync(~0u, is_odd ? first : second, 1);
      if (u32(row) < u32(row_capacity(sizes)) && (has_second_chunk || !is_odd))
        *(uint2*)(to + K_STEP * step) = {is_odd ? traded : first, is_odd ? second : traded};
    }
  }

  FUNC void store_partial_row(const Sizes& sizes, const Arguments& arguments, const RowTile& tile, int operand,
                              int half, int key, bool is_token) const {
    if (key >= sizes.keys) return;
    const s64 line = s64(tile.batch * sizes.tile_heads.value + tile.head) * sizes.keys + key;
    float* to = arguments.partial_sums + line * PART_CHANNELS + operand * MAKES_DQ_OR_DK * HEAD_SIZE + own_column();
    UNROLL
    for (int j = 0; j < channels_of(operand) / 8; ++j) {
      const float* x = sums[operand] + 4 * j + 2 * half;
      *(float2*)(to + 8 * j) = {is_token ? x[0] : 0, is_token ? x[1] : 0};
    }
  }
};
