// This is the body of every Hopper GEMM kernel. It gives each warp its role, producer or consumer, and joins the parts.
//
// The including file defines a geometry (see scheduler.cuh) and a Loader, which is built from Sizes, Extent, Maps and a
// Tile. Loader::k_blocks(sizes, extent, tile) is the number of K blocks of a tile. load_a(to, k_block, line) starts the
// TMA load of A_BOX lines, and load_b that of B_BOX lines.
//
// These options gain nothing on the H100, so the kernel lacks them: evict-first hints on loads, an L2 promotion of 256
// bytes, prefetching a persistent block's next tile or more than a few K blocks of its first, multicast in a
// convolution, clusters of 16 or of large tiles, and tiled TMA loads for 1x1 filters. Storing a matrix from the lanes
// instead of by TMA costs 3%. TMA is several times slower on lines that lie partly or wholly past the end of a tensor.
#pragma once
#include "gpu/cuda/gemm/hopper/main_loop.cuh"
#include "gpu/cuda/gemm/hopper/tile_epilogue.cuh"
#if IS_FP8
#include "gpu/cuda/gemm/hopper/promoting_loop.cuh"
#endif
#if CORRECTS_TILE
#include "gpu/cuda/gemm/hopper/corrections.cuh"
#endif
#if PIECES > 0
#include "gpu/cuda/gemm/hopper/staged_output.cuh"
#else
#include "gpu/cuda/gemm/hopper/direct_output.cuh"
#endif

#ifndef BLOCK_SCALES
FUNC float block_scale(const Results&, const Extent&, Tile, u32, u32) { return 1; }
#endif

struct Maps {
  TensorMap a[A_PLANES];
  TensorMap b[ACCUMULATOR_SETS];
  TensorMap out[OUTPUTS + TILE_OPERAND];  // These are used only with TMA_STORE.
};

struct Caching {
  u32 prefetched_k_blocks;  // A block prefetches this many into L2 while it waits to start.
  u32 evict_dst_first;      // dst is too large for L2, and should not push A and B out.
};

FUNC void init_barriers(SharedMemory shared) {
  const u32 lane = lane_id();
  if (lane < STAGES) shared.full(lane).init(1), shared.empty(lane).init(4 * WARPGROUPS_PER_TILE * MULTICAST);
  if (lane < CONSUMER_GROUPS) shared.order_barrier(lane).init(4 * WARPGROUPS_PER_TILE);
  if (lane < CONSUMER_WARPS) shared.reduce_barrier(lane).init(1);
  publish_barriers();
}

template <class Loader>
FUNC void gemm(const Sizes& sizes, const Maps& maps, const Extent& extent, Caching caching, const Results& results) {
  extern __shared__ __align__(1024) char shared_bytes[];
  const SharedMemory shared{shared_address(shared_bytes)};
  const Scheduler<PERSISTENT, SPLIT_K, MULTICAST> tiles{extent, results};
  const ConsumerWarp consumer{warp_id()};
  const auto k_range_of = [&](Tile tile) {
    return KRange::of(Loader::k_blocks(sizes, extent, tile), tile.slice, results);
  };
  // The first slice of a serial split has waited for the operands, and so has a kernel that makes corrections. This one
  // can then multiply beside it, and needs to wait only before its epilogue.
  const bool waits_late = FOLLOWS_CORRECTIONS || follows_a_slice(&results);
  const auto await_operands = [&] { waits_late ? admit_next_kernel() : await_previous_kernel(); };

  if (consumer.warp == CONSUMER_WARPS) {
    if (elect_one()) {
      for (const TensorMap& map : maps.a) prefetch_map(map);
      for (const TensorMap& map : maps.b) prefetch_map(map);
      for (int n = 0; n < OUTPUTS + TILE_OPERAND && TMA_STORE; ++n) prefetch_map(maps.out[n]);
    }
    init_barriers(shared);
  }
  __syncthreads();
  if (SPLIT_K * MULTICAST > 1) cluster_sync();

  if (consumer.warp >= CONSUMER_WARPS) {
    if constexpr (CONSUMER_REGISTERS > 0) shrink_registers<PRODUCER_REGISTERS>();
    if (consumer.warp == CONSUMER_WARPS && elect_one()) {
      u32 early = 0;
      if (CONSTANT_B && tiles.has(0))
        early = load_b_early(shared, Loader(sizes, extent, maps, tiles.tile(0)), k_range_of(tiles.tile(0)));
      for (u32 wave = 0, left = caching.prefetched_k_blocks; left > 0 && tiles.has(wave); ++wave) {
        const Tile tile = tiles.tile(wave);
        const KRange k_range = k_range_of(tile);
        warm_cache(Loader(sizes, extent, maps, tile), k_range, left, extent);
        left -= min(left, max(k_range.end - k_range.first, 1u));
      }
      await_operands();
      RingPosition ring = RingPosition::after(0);
      for (u32 wave = 0; tiles.has(wave); ++wave) {
        const Tile tile = tiles.tile(wave);
        produce(shared, Loader(sizes, extent, maps, tile), k_range_of(tile), RESIDENT_BLOCKS == 0 || wave == 0,
                wave == 0 ? early : 0, ring);
      }
      if (MULTICAST > 1) drain(shared, ring);
    }
  } else {
    if constexpr (CONSUMER_REGISTERS > 0) grow_registers<CONSUMER_REGISTERS>();
#if PIECES > 0
    StagedOutput output{shared, consumer, maps.out, cache_policy(caching.evict_dst_first)};
#else
    const DirectOutput output{shared, consumer};
#endif
    TileEpilogue epilogue(results, extent, shared.table(consumer.warp));
    epilogue.move_to(tiles.tile(0));
    if (BLOCKS_PER_SM > 1 && consumer.warp == 0) epilogue.warm_cache();
    await_operands();
    // before_epilogue(accumulators) may change a tile's sums.
    const auto consume = [&](auto before_epilogue) {
      u32 steps = 0;  // The ring has advanced by this many stages, modulo two laps.
      for (u32 wave = 0; tiles.has(wave); ++wave) {
        const Tile tile = tiles.tile(wave);
        const KRange k_range = k_range_of(tile);
        if (wave % CONSUMER_GROUPS == consumer.group()) {
          epilogue.move_to(tile);
          epilogue.fetch_column_values();
          output.begin(epilogue);
          Accumulators accumulators;
#if IS_FP8
          multiply_and_promote(shared, consumer, RingPosition::after(steps), k_range, accumulators,
                               [&](u32 row, u32 k) { return block_scale(results, extent, tile, row, k * BLOCK_K); });
#else
          multiply(shared, consumer, wave, RingPosition::after(steps), k_range, accumulators);
#endif
          if (waits_late && wave < CONSUMER_GROUPS) await_previous_kernel();
          before_epilogue(accumulators);
          output.finish(epilogue, accumulators);
        }
        steps = (steps + k_range.end - k_range.first) % (2 * STAGES);
      }
    };
#if CORRECTS_TILE
    // The whole loop exists twice, because a branch around the accumulators would make the compiler copy them.
    if (has_near_zero_point(results.epilogue)) {
      consume([&](Accumulators& sums) { correct_in_32_bits(sums, epilogue, consumer); });
    } else {
      consume([&](Accumulators& sums) { correct_in_64_bits(sums, epilogue, consumer); });
    }
#else
    consume([](Accumulators&) {});
#endif
    if (TMA_STORE) wait_for_stores<0>();  // Shared memory must outlast the TMA stores that read it.
  }
}

#define GEMM_KERNEL(name, Loader)                                                                                     \
  extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM) name(                                          \
      const Sizes sizes, const __grid_constant__ Maps maps, const Extent extent, Caching caching RESULT_PARAMETERS) { \
    gemm<Loader>(sizes, maps, extent, caching, RESULTS_FROM_PARAMETERS);                                              \
  }
