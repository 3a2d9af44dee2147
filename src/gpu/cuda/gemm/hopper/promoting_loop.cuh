// The consumers' main loop for fp8. The tensor cores keep only about 14 bits of such a sum, so each K block is
// multiplied into accumulators of its own, and then added to the tile's in f32. Meanwhile another warpgroup has the
// tensor cores.
#pragma once
#include "gpu/cuda/gemm/hopper/main_loop.cuh"

// scale_of(row, k) gives the factor for a row of the tile in a K block.
template <class ScaleOf>
FUNC void multiply_and_promote(SharedMemory shared, ConsumerWarp consumer, RingPosition ring, KRange k_range,
                               Accumulators& accumulators, ScaleOf scale_of) {
  static_assert(CONSUMER_GROUPS == 1 && SLABS == 1 && SHIFTS == 1);
  UNROLL
  for (float& accumulator : accumulators[0]) accumulator = 0;
  NO_UNROLL
  for (u32 k = k_range.first; k < k_range.end; ++k, ring.advance()) {
    const u32 row = consumer.row(0) + lane_id() / 4;
    const float scales[2] = {scale_of(row, k), scale_of(row + 8, k)};
    shared.full(ring.stage).wait(ring.parity);
    Accumulators block;
    wgmma_begin();
    multiply_block(shared.a(ring.stage) + consumer.warpgroup_row() * K_BYTES, shared.b(ring.stage, k), false, block);
    wgmma_commit();
    wgmma_wait<0>();
    release(shared, ring.stage);
    UNROLL
    for (int i = 0; i < B_LINES / 2; ++i) {
      pin(block[0][i]);
      accumulators[0][i] += block[0][i] * scales[i / 2 % 2];
    }
  }
}
