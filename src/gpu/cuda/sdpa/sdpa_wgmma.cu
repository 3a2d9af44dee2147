// Forward attention for Hopper. Each SM keeps one block, which works through a fixed list of tiles. In its first
// warpgroup two threads load Q, K and V by TMA, and the other warpgroups multiply with wgmma. wgmma_layout.cuh lists
// the macros.
#include "gpu/cuda/sdpa/wgmma_consumer.cuh"

// The warpgroups share the registers that the block has at its launch.
constexpr int PRODUCER_REGISTERS = WARPGROUPS == 2 ? 24 : 32;
constexpr int CONSUMER_REGISTERS = WARPGROUPS == 2 ? 240 : WARPGROUPS == 3 ? 160 : 112;

extern "C" __global__ void __launch_bounds__(128 * (WARPGROUPS + 1), 1)
    sdpa_wgmma(const __grid_constant__ Sizes sizes, const __grid_constant__ Maps maps, BUFFER(log_sum_exp),
               float factor) {
  const int warp = warp_id();
  if (threadIdx.x == 0) {
    QueryRing().init_barriers();
    KeyRing().init_barriers();
    ValueRing().init_barriers();
    publish_barriers();
  }
  if (threadIdx.x == 32) {
    prefetch_map(maps.queries);
    prefetch_map(maps.keys);
    prefetch_map(maps.values);
    prefetch_map(maps.dst);
  }
  __syncthreads();

  if (warp < 4) {
    if constexpr (WARPGROUPS > 1) shrink_registers<PRODUCER_REGISTERS>();
    if (warp == 0 && elect_one()) load_queries(sizes, maps);
    if (warp == 1 && elect_one()) load_keys_and_values(sizes, maps);
  } else {
    if constexpr (WARPGROUPS > 1) grow_registers<CONSUMER_REGISTERS>();
    Consumer(sizes, maps.dst, ADDRESS(float, log_sum_exp), factor, warp - 4).run();
  }
}
