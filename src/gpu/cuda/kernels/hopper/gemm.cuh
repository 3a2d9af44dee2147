// The body of every Hopper kernel that is a matrix product: it deals out the roles, and joins the parts.
// Its includer defines Position result_at(row, group, column).
#pragma once
#include "gpu/cuda/kernels/hopper/finisher.cuh"
#include "gpu/cuda/kernels/hopper/main_loop.cuh"
#if PIECES > 0
#include "gpu/cuda/kernels/hopper/staged_output.cuh"
#else
#include "gpu/cuda/kernels/hopper/direct_output.cuh"
#endif

FUNC void init_barriers(SharedMemory shared) {
  const u32 lane = lane_id();
  if (lane < STAGES) shared.full(lane).init(1), shared.empty(lane).init(4 * TEAM_SIZE);
  if (lane < TEAMS) shared.turn(lane).init(4 * TEAM_SIZE);
  if (lane < CONSUMER_WARPS) shared.inbox(lane).init(1);
  publish_barriers();
}

// The maps serve the staged output, and the pointer the direct one.
struct Destination {
  const TensorMap& map;
  const TensorMap& operand_map;
  DST_T* pointer;
  bool passes_cache;  // it is too large to stay in the L2 cache, and should not push the operands out
};

template <class Loader>
FUNC void gemm(const Loader& loader, u32 rows, const Epilogue& epilogue, const Destination& dst) {
  extern __shared__ __align__(1024) char shared_bytes[];
  const SharedMemory shared{shared_address(shared_bytes)};
  const Scheduler<PERSISTENT, SPLIT_K> tiles{rows};
  const Seat seat{warp_id()};

  if (seat.warp == CONSUMER_WARPS) {
    if (elect_one()) {
      loader.prefetch_maps();
      if (PIECES > 0) prefetch_map(dst.map);
      if (TILE_OPERAND) prefetch_map(dst.operand_map);
    }
    init_barriers(shared);
  }
  __syncthreads();
  if (SPLIT_K > 1) cluster_sync();

  if (seat.warp >= CONSUMER_WARPS) {
    if constexpr (CONSUMER_REGISTERS > 0) shrink_registers<PRODUCER_REGISTERS>();
    if (seat.warp == CONSUMER_WARPS && elect_one()) {
      // A persistent block starts only when one of the previous kernel ends, and then has no time to spare.
      if (!PERSISTENT) warm_cache(loader, tiles);
      await_previous_kernel();
      produce(shared, loader, tiles);
    }
  } else {
    if constexpr (CONSUMER_REGISTERS > 0) grow_registers<CONSUMER_REGISTERS>();
#if PIECES > 0
    const StagedOutput output{shared, seat, dst.map, dst.operand_map, cache_policy(dst.passes_cache)};
#else
    const DirectOutput output{shared, seat, dst.pointer};
#endif
    Finisher finisher(epilogue, rows);
    finisher.move_to(tiles.tile(0));
    if (!PERSISTENT && seat.warp == 0) finisher.warm_cache();
    await_previous_kernel();
    for (u32 round = seat.team(); tiles.has(round); round += TEAMS) {
      finisher.move_to(tiles.tile(round));
      finisher.fetch_channel_values();
      output.begin(finisher);
      Sums sums;
      multiply(shared, seat, round, sums);
      output.finish(finisher, sums, round / TEAMS);
    }
    output.end();
  }
}
