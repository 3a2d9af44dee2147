// Stores results from registers, in any layout and type, or the partial sums of a split through the scratchpad.
// With SPLIT_K, the blocks of a cluster first send their partial sums to the one that owns those columns, which adds
// them in the order of rank: no scratchpad, and the same bits on every run.
#pragma once
#include "gpu/cuda/gemm/hopper/tile_epilogue.cuh"

struct DirectOutput {
  static constexpr int EIGHTS = TILE_N / 8;
  static constexpr int OWN_EIGHTS = OWN_COLUMNS / 8;
  static constexpr int AT_ONCE = OWN_EIGHTS % 4 == 0 ? 4 : OWN_EIGHTS % 2 == 0 ? 2 : 1;
  static constexpr u32 REDUCE_BYTES = SLABS * 16 * B_LINES * 4;  // One warp receives this many.

  SharedMemory shared;
  ConsumerWarp consumer;

  // Returns where a thread's four partial sums from block `rank` arrive. A plane is one accumulator set of one slab.
  FUNC u32 slot(u32 rank, int plane, int j) const {
    return shared.exchange() + consumer.warp * REDUCE_BYTES +
           (((rank * SLABS * ACCUMULATOR_SETS + plane) * OWN_EIGHTS + j) * 32 + lane_id()) * 16;
  }

  FUNC void begin(const TileEpilogue&) const {
    if (SPLIT_K > 1 && lane_id() == 0) shared.reduce_barrier(consumer.warp).arrive_and_expect(REDUCE_BYTES);
  }

  // Leaves the complete sums of this block's columns at the start of each plane.
  FUNC void reduce(Accumulators& accumulators) const {
    const auto four = [&](int plane, int j) {
      return accumulators[plane / ACCUMULATOR_SETS] + 4 * (plane % ACCUMULATOR_SETS * EIGHTS + j);
    };
    UNROLL
    for (int plane = 0; plane < SLABS * ACCUMULATOR_SETS; ++plane) {
      UNROLL
      for (int j = 0; j < EIGHTS; ++j) {
        const Accumulator* x = four(plane, j);
        send_four(j / OWN_EIGHTS, slot(split_rank(), plane, j % OWN_EIGHTS),
                  {bits_as_float(x[0]), bits_as_float(x[1]), bits_as_float(x[2]), bits_as_float(x[3])},
                  shared.reduce_barrier(consumer.warp));
      }
    }
    shared.reduce_barrier(consumer.warp).wait(0);
    UNROLL
    for (int plane = 0; plane < SLABS * ACCUMULATOR_SETS; ++plane) {
      UNROLL
      for (int j = 0; j < OWN_EIGHTS; ++j) {
        Accumulator* x = four(plane, j);
        x[0] = x[1] = x[2] = x[3] = 0;
        UNROLL
        for (int rank = 0; rank < SPLIT_K; ++rank) {
          const float4 part = load_shared_four(slot(rank, plane, j));
          add_bits(x[0], part.x), add_bits(x[1], part.y), add_bits(x[2], part.z), add_bits(x[3], part.w);
        }
      }
    }
  }

  // Finishes AT_ONCE times 8 columns. It makes passes over them, so that loads need not wait behind stores.
  FUNC void finish_columns(const TileEpilogue& epilogue, const Accumulators& accumulators, int first) const {
    const Results* results = &epilogue.results;
    Pair pairs[AT_ONCE][2 * SLABS];
    const auto for_each_pair = [&](auto visit) {
      UNROLL
      for (int j = 0; j < AT_ONCE; ++j) {
        const TileEpilogue::Held held = epilogue.held_for(first + j);
        UNROLL
        for (int i = 0; i < 2 * SLABS; ++i)
          visit(pairs[j][i], consumer.row(i / 2) + lane_id() / 4 + i % 2 * 8, 8 * (first + j) + 2 * (lane_id() % 4),
                held);
      }
    };
    const auto for_each_vector = [&](auto visit) {
      for_each_pair([&](Pair& pair, u32 row, u32 column, const auto&) {
        UNROLL
        for (int e = 0; e < 2; e += RESULT_VEC) {
          if (Position at; epilogue.locate(row, column + e, RESULT_VEC, at)) visit(pair.vectors[e / RESULT_VEC], at);
        }
      });
    };
    UNROLL
    for (int n = 0; n < AT_ONCE * 2 * SLABS; ++n)
      pairs[n / (2 * SLABS)][n % (2 * SLABS)].take(accumulators[n / 2 % SLABS], first + n / (2 * SLABS), n % 2);
    if (follows_a_slice(results)) for_each_vector([&](float* x, Position at) { add_partial(results, x, at); });
    if (!ends_the_sums(results))
      return for_each_vector([&](float* x, Position at) { store_partial(results, x, at, epilogue.tile.slice); });
    for_each_pair([&](Pair& pair, u32 row, u32 column, const auto& held) { epilogue.apply(pair, row, column, held); });
    for_each_vector([&](float* x, Position at) { store_results(results, x, at); });
  }

  FUNC void finish(const TileEpilogue& epilogue, Accumulators& accumulators) const {
    if constexpr (SPLIT_K > 1) reduce(accumulators);
    UNROLL
    for (int j = 0; j < OWN_EIGHTS; j += AT_ONCE) finish_columns(epilogue, accumulators, j);
  }
};
