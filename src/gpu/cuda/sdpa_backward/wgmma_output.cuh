// Stores the gradients of sdpa_backward_wgmma.cu. Each warp stages and stores its own 16 rows, so none waits for
// another.
#pragma once
#include "gpu/cuda/sdpa_backward/gradients.cuh"
#include "gpu/cuda/sdpa_backward/wgmma_layout.cuh"

// Rounds one box of a gradient into a staging buffer.
FUNC void stage_box(u32 buffer, int operand, int box, const float* sums, float factor) {
  UNROLL
  for (int step = 0; step < min(4, k_steps_of(operand) - 4 * box); ++step) {
    u32 words[4] = {};
    UNROLL
    for (int j = 0; j < 4; ++j) {
      const int i = box * BOX_CHANNELS / 2 + 8 * step + 2 * j;
      if (i < channels_of(operand) / 2) words[j] = pack_pair(sums[i] * factor, sums[i + 1] * factor);
    }
    store_matrices(buffer + matrix_offset(WARP_ROWS, step), words);
  }
}

FUNC void store_gradients(const Sizes& sizes, const Arguments& arguments, const TensorMaps& maps,
                          const Gradients& gradients, const RowTile& tile, int warp) {
  const int warp_row = tile.row + WARP_ROWS * warp;
  if (STAGING_BUFFERS == 0) return gradients.store(sizes, arguments, tile, warp_row, row_capacity(sizes));

  // The buffers are used in turn, and every tile starts at the first.
  constexpr int BUFFERS = STAGING_BUFFERS > 0 ? STAGING_BUFFERS : 1;
  constexpr int FIRST_BOX_OF_DV = MAKES_DQ_OR_DK * boxes_of(FOR_S);
  constexpr int BOXES = FIRST_BOX_OF_DV + MAKES_DV * boxes_of(FOR_DP);
  static_assert(BOXES % BUFFERS == 0);
  UNROLL
  for (int i = 0; i < BOXES; ++i) {
    const int operand = i < FIRST_BOX_OF_DV ? FOR_S : FOR_DP;
    const int box = i - operand * FIRST_BOX_OF_DV;
    const u32 buffer = STAGING_AT + (warp * BUFFERS + i % BUFFERS) * STAGING_BYTES;
    wait_for_stores<BUFFERS - 1>();
    __syncwarp();
    stage_box(buffer, operand, box, gradients.sums[operand], Gradients::factor_of(arguments, operand));
    publish_to_tma();
    __syncwarp();
    if (elect_one()) {
      store_box(maps.gradient[operand], buffer, BOX_CHANNELS * box, warp_row, tile.head, tile.batch);
      commit_stores();
    }
  }
}
