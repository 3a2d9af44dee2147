// The main loop has two ends: the producer thread fills a ring of stages by TMA, and the consumer warpgroups multiply
// them.
#pragma once
#include "gpu/cuda/gemm/hopper/layout.cuh"
#include "gpu/cuda/gemm/scheduler.cuh"
#include "gpu/cuda/ptx/tma.cuh"
#include "gpu/cuda/ptx/wgmma.cuh"

struct RingPosition {
  u32 stage;
  u32 parity;

  FUNC static RingPosition after(u32 steps) { return {steps % STAGES, steps / STAGES % 2}; }
  FUNC void advance() {
    if (++stage < STAGES) return;
    stage = 0;
    parity ^= 1;
  }
};

// While the previous kernel still runs, draws the operands into the L2 cache. That is safe even if it is still writing
// them, because its writes go through the same cache. Blocks that share an operand each fetch a part of it.
template <class Loader>
FUNC void warm_cache(const Loader& loader, KRange k_range, u32 most, const Extent& extent) {
  const u32 end = min(k_range.end, k_range.first + most);
  NO_UNROLL
  for (u32 k = k_range.first + loader.tile.row / TILE_M; k < end; k += extent.order.down) {
    UNROLL
    for (u32 line = 0; line < SHIFTS * B_LINES; line += B_BOX) loader.load_b(ToCache(), k, line);
  }
  NO_UNROLL
  for (u32 k = k_range.first + loader.tile.column / TILE_N; k < end; k += extent.group_tiles.value) {
    UNROLL
    for (u32 line = 0; line < A_LINES; line += A_BOX) loader.load_a(ToCache(), k, line);
  }
}

template <class Loader>
FUNC void load_b_of_stage(SharedMemory shared, const Loader& loader, u32 stage, u32 k, bool with_b) {
  const Barrier full = shared.full(stage);
  UNROLL
  for (u32 line = 0; line < SHIFTS * B_LINES; line += B_BOX) {
    const ToShared to{shared.b(stage, k) + line * K_BYTES, full};
    if constexpr (MULTICAST > 1) {
      if (line / B_BOX % MULTICAST == blockIdx.x % MULTICAST) loader.load_b(ToBothBlocks{to}, k, line);
    } else if (with_b) {
      loader.load_b(to, k, line);
    }
  }
}

// Starts to load B into the stages of a block's first tile, and returns how many those are.
template <class Loader>
FUNC u32 load_b_early(SharedMemory shared, const Loader& loader, KRange k_range) {
  const u32 count = min(k_range.end - k_range.first, STAGES);
  NO_UNROLL
  for (u32 stage = 0; stage < count; ++stage) {
    shared.full(stage).arrive_and_expect(A_BYTES + B_LOADED_BYTES);
    load_b_of_stage(shared, loader, stage, k_range.first + stage, true);
  }
  return count;
}

// Fills the stages of one tile. The first `early` of them lack only their A.
template <class Loader>
FUNC void produce(SharedMemory shared, const Loader& loader, KRange k_range, bool with_b, u32 early,
                  RingPosition& ring) {
  NO_UNROLL
  for (u32 k = k_range.first; k < k_range.end; ++k, ring.advance()) {
    const Barrier full = shared.full(ring.stage);
    const bool has_b = CONSTANT_B && k < k_range.first + early;
    if (PERSISTENT || k >= k_range.first + STAGES) {
      if (!has_b) shared.empty(ring.stage).wait(ring.parity ^ 1);
    }
    if (!has_b) full.arrive_and_expect(A_BYTES + (with_b ? B_LOADED_BYTES : 0));
    UNROLL
    for (u32 line = 0; line < A_LINES; line += A_BOX)
      loader.load_a(ToShared{shared.a(ring.stage) + line * K_BYTES, full}, k, line);
    load_b_of_stage(shared, loader, ring.stage, k, with_b && !has_b);
  }
}

// Shared memory must outlast the arrivals of the cluster's other block.
FUNC void drain(SharedMemory shared, RingPosition ring) {
  NO_UNROLL
  for (int i = 0; i < STAGES; ++i, ring.advance()) shared.empty(ring.stage).wait(ring.parity ^ 1);
}

FUNC void multiply_block(u32 a_address, u32 b_address, bool accumulate, Accumulators& accumulators) {
  const auto all_a = Operand < A_MN_MAJOR ? 2 * A_BOX : K_BYTES, A_MN_MAJOR > ::at(a_address);
  const auto all_b0 = Operand<K_BYTES, B0_MN_MAJOR>::at(b_address, BOX_TAPS > 1 ? SHIFT_ROWS : 64);
  const auto all_b1 = Operand<K_BYTES, B1_MN_MAJOR>::at(b_address);
  UNROLL
  for (int k_byte = 0; k_byte < K_BYTES; k_byte += 32, accumulate = true) {
    const auto b0 = all_b0.from(0, k_byte);
    [[maybe_unused]] const auto b1 = all_b1.from(TILE_N, k_byte);
    UNROLL
    for (int slab = 0; slab < SLABS; ++slab) {
      const auto a = all_a.from(64 * slab, k_byte);
      Accumulator* first = accumulators[slab];
#if A_PLANES == 2
      const auto imaginary_a = all_a.from(A_ROWS + 64 * slab, k_byte);
      wgmma<TILE_N>(first, a, b0, accumulate);
      wgmma<TILE_N, WEIGHTS_SIGN>(first + TILE_N / 2, a, b1, accumulate);
      wgmma<TILE_N, -SRC_SIGN * WEIGHTS_SIGN>(first, imaginary_a, b1, true);
      wgmma<TILE_N, SRC_SIGN>(first + TILE_N / 2, imaginary_a, b0, true);
#elif B0_MN_MAJOR == B1_MN_MAJOR
      wgmma<B_LINES>(first, a, b0, accumulate);
#else
      wgmma<TILE_N>(first, a, b0, accumulate);
      wgmma<TILE_N>(first + TILE_N / 2, a, b1, accumulate);
#endif
    }
  }
}

// Tells the producers that this warp has finished with a stage.
FUNC void release(SharedMemory shared, u32 stage) {
  if (lane_id() >= MULTICAST) return;
  MULTICAST == 1 ? shared.empty(stage).arrive() : arrive_in_block(shared.empty(stage), lane_id());
}

// This many blocks of a stage keep the tensor cores busy while a warp waits for the previous one.
constexpr int LEADING_SHIFTS = 128 / K_BYTES < SHIFTS ? 128 / K_BYTES : SHIFTS;

// Computes the accumulators of the block's tile in this wave. The tile's first stage is `ring`.
FUNC void multiply(SharedMemory shared, ConsumerWarp consumer, u32 wave, RingPosition ring, KRange k_range,
                   Accumulators& accumulators) {
  const auto for_each_accumulator = [&](auto visit) {
    UNROLL
    for (auto& slab : accumulators) {
      UNROLL
      for (Accumulator& accumulator : slab) visit(accumulator);
    }
  };
  if (K_MAY_BE_EMPTY) for_each_accumulator([](Accumulator& accumulator) { accumulator = 0, pin(accumulator); });
  // The order barrier also keeps a group from mistaking an earlier lap of the ring for its own.
  if (CONSUMER_GROUPS > 1)
    shared.order_barrier(consumer.group()).wait((wave / CONSUMER_GROUPS % 2) ^ (consumer.group() == 0));

  u32 previous = 0;
  Totals<sizeof(Accumulators) / sizeof(Accumulator)> totals;
  // ptxas overlaps wgmma only in a loop that does not otherwise touch the accumulators, so long sums have an outer
  // loop.
  constexpr u32 BLOCK_STEPS = TENSOR_CORE_BLOCK / (SHIFTS * BLOCK_K);
  u32 k = k_range.first;
  NO_UNROLL
  do {
    const u32 end = LONG_SUMS ? min(k + BLOCK_STEPS, k_range.end) : k_range.end;
    NO_UNROLL
    for (; k < end; ++k, ring.advance()) {
      shared.full(ring.stage).wait(ring.parity);
      wgmma_begin();
      UNROLL
      for (int shift = 0; shift < SHIFTS; ++shift) {
        multiply_block(shared.a(ring.stage) + (consumer.warpgroup_row() + shift * SHIFT_ROWS) * K_BYTES,
                       shared.b(ring.stage, k) + shift * B_LINES * K_BYTES, k > k_range.first || shift > 0,
                       accumulators);
        if (shift != LEADING_SHIFTS - 1) continue;
        // Some products stay in flight, so the stage that is released is the one before.
        wgmma_commit();
        wgmma_wait<1>();
        if (k > k_range.first) release(shared, previous);
      }
      if (LEADING_SHIFTS < SHIFTS) wgmma_commit();
      previous = ring.stage;
    }
    if (LONG_SUMS && k < k_range.end) {
      wgmma_wait<0>();
      for_each_accumulator([](Accumulator& accumulator) { pin(accumulator); });
      totals.carry_all(&accumulators[0][0]);
      for_each_accumulator([](Accumulator& accumulator) { pin(accumulator); });
    }
  } while (LONG_SUMS && k < k_range.end);
  if (CONSUMER_GROUPS > 1 && lane_id() == 0) shared.order_barrier((consumer.group() + 1) % CONSUMER_GROUPS).arrive();
  wgmma_wait<0>();
  if (!K_MAY_BE_EMPTY || k_range.end > k_range.first) release(shared, previous);
  for_each_accumulator([](Accumulator& accumulator) { pin(accumulator); });
  totals.finish(&accumulators[0][0]);
}
