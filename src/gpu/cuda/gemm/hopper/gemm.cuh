// The body of every Hopper kernel that is a matrix product: it deals out the roles, and joins the parts.
//
// Its includer has a geometry, and a Loader that is made of Maps and a Tile. Loader::k_blocks(tile, extent) is the
// depth of a tile. load_a(to, k_block, line) starts the copy of A_BOX lines, and load_b that of B_BOX.
#pragma once
#include "gpu/cuda/gemm/hopper/main_loop.cuh"
#include "gpu/cuda/gemm/hopper/tile_epilogue.cuh"
#if PIECES > 0
#include "gpu/cuda/gemm/hopper/staged_output.cuh"
#else
#include "gpu/cuda/gemm/hopper/direct_output.cuh"
#endif

struct Maps {
  TensorMap a[A_PLANES];
  TensorMap b[SUMS];
  TensorMap out[OUTPUTS + TILE_OPERAND];  // with BY_MAP
};

struct Caching {
  u32 warmed_blocks;  // of the depth, that a block draws into the L2 cache while it waits to start
  u32 dst_passes;     // it is too large to stay there, and should not push the operands out
};

FUNC void init_barriers(SharedMemory shared) {
  const u32 lane = lane_id();
  if (lane < STAGES) shared.full(lane).init(1), shared.empty(lane).init(4 * TEAM_SIZE * PAIR);
  if (lane < TEAMS) shared.turn(lane).init(4 * TEAM_SIZE);
  if (lane < CONSUMER_WARPS) shared.inbox(lane).init(1);
  publish_barriers();
}

template <class Loader>
FUNC void gemm(const Maps& maps, Extent extent, Caching caching, const Results& results) {
  extern __shared__ __align__(1024) char shared_bytes[];
  const SharedMemory shared{shared_address(shared_bytes)};
  const Scheduler<PERSISTENT, SPLIT_K, PAIR> tiles(extent, results);
  const Seat seat{warp_id()};
  const auto span_of = [&](Tile tile) { return Span::of(Loader::k_blocks(tile, extent), tile.slice, results); };
  // The first slice of a serial split has waited for the operands. So the others can multiply beside it, and need to
  // wait only for its sums.
  const auto await_operands = [&] { follows_a_slice(&results) ? admit_next_kernel() : await_previous_kernel(); };

  if (seat.warp == CONSUMER_WARPS) {
    if (elect_one()) {
      for (const TensorMap& map : maps.a) prefetch_map(map);
      for (const TensorMap& map : maps.b) prefetch_map(map);
      for (int n = 0; n < OUTPUTS + TILE_OPERAND && BY_MAP; ++n) prefetch_map(maps.out[n]);
    }
    init_barriers(shared);
  }
  __syncthreads();
  if (SPLIT_K * PAIR > 1) cluster_sync();

  if (seat.warp >= CONSUMER_WARPS) {
    if constexpr (CONSUMER_REGISTERS > 0) shrink_registers<PRODUCER_REGISTERS>();
    if (seat.warp == CONSUMER_WARPS && elect_one()) {
      for (u32 round = 0, left = caching.warmed_blocks; left > 0 && tiles.has(round); ++round) {
        const Tile tile = tiles.tile(round);
        const Span span = span_of(tile);
        warm_cache(Loader(maps, tile), span, left, tiles.order.down);
        left -= min(left, max(span.end - span.first, 1u));
      }
      await_operands();
      RingPosition ring = RingPosition::after(0);
      for (u32 round = 0; tiles.has(round); ++round) {
        const Tile tile = tiles.tile(round);
        produce(shared, Loader(maps, tile), span_of(tile), RESIDENT_BLOCKS == 0 || round == 0, ring);
      }
      if (PAIR > 1) drain(shared, ring);
    }
  } else {
    if constexpr (CONSUMER_REGISTERS > 0) grow_registers<CONSUMER_REGISTERS>();
#if PIECES > 0
    StagedOutput output{shared, seat, maps.out, cache_policy(caching.dst_passes)};
#else
    const DirectOutput output{shared, seat};
#endif
    Finisher finisher(results, extent.rows, shared.table(seat.warp));
    finisher.move_to(tiles.tile(0));
    if (BLOCKS_PER_UNIT > 1 && seat.warp == 0) finisher.warm_cache();
    await_operands();
    u32 steps = 0;  // that the ring has made
    for (u32 round = 0; tiles.has(round); ++round) {
      const Tile tile = tiles.tile(round);
      const Span span = span_of(tile);
      if (round % TEAMS == seat.team()) {
        finisher.move_to(tile);
        finisher.fetch_column_values();
        output.begin(finisher);
        Sums sums;
        multiply(shared, seat, round, RingPosition::after(steps), span, sums);
        if (follows_a_slice(&results)) await_previous_kernel();
        output.finish(finisher, sums);
      }
      steps = (steps + span.end - span.first) % (2 * STAGES);
    }
    if (BY_MAP) wait_for_stores<0>();  // shared memory must outlast them
  }
}

#define GEMM_KERNEL(name, Loader)                                                                 \
  extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_UNIT)                          \
      name(const __grid_constant__ Maps maps, Extent extent, Caching caching RESULT_PARAMETERS) { \
    gemm<Loader>(maps, extent, caching, RESULTS_FROM_PARAMETERS);                                 \
  }
