// The two ends of the ring of stages: the thread that fills them, and the warpgroups that multiply them.
#pragma once
#include "gpu/cuda/kernels/hopper/layout.cuh"
#include "gpu/cuda/kernels/ptx/tma.cuh"
#include "gpu/cuda/kernels/ptx/wgmma.cuh"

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
template <class Loader, class Tiles>
FUNC void warm_cache(const Loader& loader, const Tiles& tiles) {
  constexpr u32 MOST_BLOCKS = 64;
  const auto cursor = loader.at(tiles.tile(0));
  const u32 end = min(end_k_block(), first_k_block() + MOST_BLOCKS);
  const u32 number = tiles.number(0);
  NO_UNROLL
  for (u32 k = first_k_block() + number / TILES_PER_ROW; k < end; k += tiles.per_column()) cursor.load_b(ToCache(), k);
  NO_UNROLL
  for (u32 k = first_k_block() + number % TILES_PER_GROUP; k < end; k += TILES_PER_GROUP) cursor.load_a(ToCache(), k);
}

// A Loader's at(tile) gives a cursor, whose load_a(to, k_block) and load_b(to, k_block) start the copies.
template <class Loader, class Tiles>
FUNC void produce(SharedMemory shared, const Loader& loader, const Tiles& tiles) {
  RingPosition ring = RingPosition::after(0);
  for (u32 round = 0; tiles.has(round); ++round) {
    const auto cursor = loader.at(tiles.tile(round));
    const bool with_b = !RESIDENT_B || round == 0;
    NO_UNROLL
    for (u32 k = first_k_block(); k < end_k_block(); ++k, ring.advance()) {
      const Barrier full = shared.full(ring.stage);
      if (PERSISTENT || k >= first_k_block() + STAGES) shared.empty(ring.stage).wait(ring.parity ^ 1);
      full.arrive_and_expect(A_BYTES + (with_b ? B_BYTES : 0));
      cursor.load_a(ToShared{shared.a(ring.stage), full}, k);
      if (with_b) cursor.load_b(ToShared{shared.b(ring.stage, k), full}, k);
    }
  }
}

// The sums of the block's tile number `round`.
FUNC void multiply(SharedMemory shared, Seat seat, u32 round, Sums& sums) {
  const auto release = [&](u32 stage) {
    if (lane_id() == 0) shared.empty(stage).arrive();
  };
  // Taking turns also keeps a team from mistaking an earlier lap of the ring for its own.
  if (TEAMS > 1) shared.turn(seat.team()).wait((round / TEAMS % 2) ^ (seat.team() == 0));

  RingPosition ring = RingPosition::after(round * K_BLOCKS);
  u32 previous = 0;
  NO_UNROLL
  for (u32 k = first_k_block(); k < end_k_block(); ++k, ring.advance()) {
    const u64 a = operand_descriptor<K_BYTES>(shared.a(ring.stage) + seat.warpgroup_row() * K_BYTES);
    const u64 b = operand_descriptor<K_BYTES>(shared.b(ring.stage, k));
    shared.full(ring.stage).wait(ring.parity);
    wgmma_begin();
    UNROLL
    for (int depth = 0; depth < K_BYTES; depth += 32) {
      UNROLL
      for (int slab = 0; slab < SLABS; ++slab) {
        wgmma<TILE_N>(sums[slab], advanced(a, slab * 64 * K_BYTES + depth), advanced(b, depth),
                      depth > 0 || k > first_k_block());
      }
    }
    wgmma_commit();
    // One block stays in flight, so a stage is released one block late.
    wgmma_wait<1>();
    if (k > first_k_block()) release(previous);
    previous = ring.stage;
  }
  if (TEAMS > 1 && lane_id() == 0) shared.turn((seat.team() + 1) % TEAMS).arrive();
  wgmma_wait<0>();
  release(previous);
  UNROLL
  for (auto& slab : sums) {
    UNROLL
    for (float& sum : slab) pin(sum);
  }
}
