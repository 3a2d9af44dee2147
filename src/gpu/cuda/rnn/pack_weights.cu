// Rearranges the recurrent weights into the A fragments of weights.cuh, with zeros past the last channel. A thread
// writes its 16 bytes of one fragment. The result is {layers, directions, warps, blocks of K, gates, lanes}.
#include "gpu/cuda/rnn/operands.h"

KERNEL(THREADS) pack_rnn_weights(const Sizes sizes, BUFFER(weights), BUFFER(packed)) {
  await_previous_kernel();
  uindex_t number = global_id();
  if (number >= sizes.count) return;
  const index_t lane = number % WARP;
  number /= WARP;
  const index_t gate = take_digit(&number, sizes.gates);
  const index_t first_k = take_digit(&number, sizes.k_blocks) * kBlockOfK + lane % 4 * 4;
  const index_t channel = take_digit(&number, sizes.warps) * kWarpChannels + lane / 4;
  const index_t direction = take_digit(&number, sizes.directions);
  const index_t layer = number;

  // Both 16-bit types only move, so they are one to this kernel.
  const f16* weights = ADDRESS(const f16, weights) + layer * sizes.layer_stride + direction * sizes.direction_stride +
                       gate * sizes.gate_stride;
  const auto element = [&](index_t k) -> u32 {
    return k < sizes.hidden && channel < sizes.hidden ? weights[k * sizes.k_stride + channel * sizes.channel_stride]
                                                      : 0;
  };
  const auto pair = [&](int offset) { return element(first_k + offset) | element(first_k + offset + 1) << 16; };
  // Words 0 and 2 belong to the fragment's upper rows, and words 1 and 3 to its lower rows.
  constexpr int HALF = kBlockOfK / 2;
  ADDRESS(uint4, packed)[global_id()] = {pair(0), pair(HALF), pair(2), pair(HALF + 2)};
}
