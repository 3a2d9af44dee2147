// The recurrent weights of one warp, which stay on the chip, and their product with the state.
//
// Batches are small here, so the 16 x 8 result of an mma.sync is not spent on 8 sequences. Rows 0 to 7 of A are a
// gate's 8 channels over the first half of a block of K, and rows 8 to 15 are the same channels over its second half.
// Columns 2s and 2s + 1 of B are those two halves of the state of sequence s. Accumulators 0 and 3 of a lane then add
// up to the product for channel lane / 4 and sequence lane % 4, so every lane has all the gates of one cell.
#pragma once
#include "gpu/cuda/ptx/mma.cuh"
#include "gpu/cuda/ptx/warp.cuh"
#include "gpu/cuda/rnn/operands.h"

struct ResidentWeights {
  // The first REGISTER_BLOCKS blocks of K lie in registers. The others lie in shared memory, where no thread reads
  // what another has written.
  uint4 in_registers[REGISTER_BLOCKS][GATES];
  uint4* in_shared;

  static FUNC int shared_index(int block, int gate) { return ((block - REGISTER_BLOCKS) * GATES + gate) * THREADS; }

  // `packed` is this lane's part of its warp's first fragment.
  FUNC ResidentWeights(const uint4* packed, uint4* shared) : in_shared(shared + threadIdx.x) {
    UNROLL
    for (int block = K_BLOCKS - 1; block >= 0; --block) {
      UNROLL
      for (int gate = 0; gate < GATES; ++gate) {
        const uint4* fragment = packed + (block * GATES + gate) * WARP;
        if (block < REGISTER_BLOCKS) {
          in_registers[block][gate] = *fragment;
        } else {
          copy_async<sizeof(uint4)>(shared_address(in_shared + shared_index(block, gate)), fragment, true);
        }
      }
    }
    copy_async_commit();
    copy_async_wait<0>();
  }

  // Computes the gates from FIRST to before END. `state` is {TILES, K_BLOCKS, kTileSequences, kBlockOfK}, in which the
  // B fragments lie in the order of the lanes.
  template <int FIRST, int END>
  FUNC void multiply(const SRC_T* state, float (&products)[TILES][GATES]) const {
    float sums[TILES][GATES][4] = {};
    UNROLL
    for (int block = 0; block < K_BLOCKS; ++block) {
      uint2 b[TILES];
      UNROLL
      for (int tile = 0; tile < TILES; ++tile)
        b[tile] = ((const uint2*)state)[(tile * K_BLOCKS + block) * WARP + lane_id()];
      UNROLL
      for (int gate = FIRST; gate < END; ++gate) {
        const uint4 words = block < REGISTER_BLOCKS ? in_registers[block][gate] : in_shared[shared_index(block, gate)];
        const u32 a[4] = {words.x, words.y, words.z, words.w};
        UNROLL
        for (int tile = 0; tile < TILES; ++tile) mma(sums[tile][gate], a, b[tile].x, b[tile].y);
      }
    }
    UNROLL
    for (int tile = 0; tile < TILES; ++tile) {
      UNROLL
      for (int gate = FIRST; gate < END; ++gate) products[tile][gate] = sums[tile][gate][0] + sums[tile][gate][3];
    }
  }
};
