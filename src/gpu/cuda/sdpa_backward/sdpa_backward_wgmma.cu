// A pass of backward attention with TMA and wgmma. The blocks are persistent, and take tiles in a fixed order. No block
// ever waits for another, so it does not matter how many of them run at once.
//
// In the first warpgroup one thread loads A and another B, so that neither waits for the other's stages. The other
// warpgroups are the consumers. Beside the macros of pass.cuh, the host defines these:
//   A_STAGES, B_STAGES   the lengths of the two rings
//   STAGING_BUFFERS      how many boxes of a gradient a warp can have in shared memory; with 0 it stores from registers
//   SHARED_BYTES         the size of all that
//   A_IN_REGISTERS       how many operands of A stay in registers
//   SCORES_FIRST         whether a step issues S and dP before the last block's gradients, which needs more registers
//   EXPONENTIALS_FIRST   whether all of P is computed before the wait for dP
//   FETCHES_EARLY        whether the next tile's O is loaded during this tile, which needs more registers
//   HAS_LOWER_EDGE       whether a row sees only the columns from its own index plus sizes.lower_edge on
//   HAS_UPPER_EDGE       whether it sees only those before its own index plus sizes.upper_edge
#include "gpu/cuda/sdpa_backward/wgmma_consumer.cuh"

// An SM has 512 registers for each thread of a warpgroup. A block gets them in equal shares, in multiples of 8.
constexpr int PRODUCER_REGISTERS = CONSUMERS == 2 ? 24 : 32;
constexpr int CONSUMER_REGISTERS = CONSUMERS == 2 ? 240 : CONSUMERS == 3 ? 160 : 112;
static_assert(PRODUCER_REGISTERS + CONSUMERS * CONSUMER_REGISTERS <= 512 / (CONSUMERS + 1) / 8 * 8 * (CONSUMERS + 1));

FUNC void load_operand(ToShared to, const TensorMap& map, int operand, int rows, int token, int head, int batch) {
  UNROLL
  for (int box = 0; box < boxes_of(operand); ++box)
    load_box(ToShared{to.address + box * rows * BOX_ROW_BYTES, to.barrier}, map, box * BOX_CHANNELS, token, head,
             batch);
}

// With each tile's rows it gives the consumers the next job.
FUNC void produce_a(const Sizes& sizes, const TensorMaps& maps) {
  Ring<A_STAGES> ring;
  Job job = find_job(sizes, 0);
  write_job(0, job);
  await_previous_kernel();
  for (u32 round = 1; job.blocks > 0; ++round) {
    const StageBarriers barriers = a_barriers(ring.stage);
    barriers.empty.wait(ring.phase ^ 1);
    UNROLL
    for (int operand = 0; operand < A_OPERANDS; ++operand) {
      load_operand({a_buffer(operand, ring.stage), barriers.full}, maps.a[operand], operand, TILE_ROWS, job.row,
                   head_of(sizes, job), job.batch);
    }
    job = find_job(sizes, round);
    write_job(round, job);
    barriers.full.arrive_and_expect(A_STAGE_BYTES);
    ring.advance();
  }
}

FUNC void produce_b(const Sizes& sizes, const TensorMaps& maps) {
  Ring<B_STAGES> ring;
  for (u32 round = 0;; ++round) {
    const Job job = find_job(sizes, round);
    if (job.blocks == 0) return;
    const Walk walk = walk_of(sizes, job);
    if (round == 0) await_previous_kernel();
    NO_UNROLL
    for (int index = 0; index < job.blocks; ++index) {
      const Block block = walk.block(sizes, index);
      const StageBarriers barriers = b_barriers(ring.stage);
      barriers.empty.wait(ring.phase ^ 1);
      barriers.full.arrive_and_expect(B_STAGE_BYTES + STATISTICS_BYTES);
      UNROLL
      for (int operand = 0; operand < 2; ++operand) {
        load_operand({b_buffer(operand, ring.stage), barriers.full}, maps.b[operand], operand, BLOCK_COLUMNS,
                     block.column, block.head, job.batch);
      }
      if (ROWS_ARE_KEYS) {
        load_box(ToShared{statistics_buffer(ring.stage), barriers.full}, maps.statistics, block.column, 0, block.head,
                 job.batch);
      }
      ring.advance();
    }
  }
}

FUNC void set_up(const TensorMaps& maps) {
  extern __shared__ __align__(1024) u8 shared_memory[];
  if (threadIdx.x == 0) {
    if (shared_address(shared_memory) != SHARED_START) __trap();
    UNROLL
    for (int i = 0; i < A_STAGES + B_STAGES; ++i) {
      barriers_at(i).full.init(1);
      barriers_at(i).empty.init(CONSUMER_WARPS);
    }
    publish_barriers();
  }
  if (threadIdx.x == WARP) {
    UNROLL
    for (int operand = 0; operand < 2; ++operand) {
      if (operand < A_OPERANDS) prefetch_map(maps.a[operand]);
      prefetch_map(maps.b[operand]);
      if (makes_gradient(operand)) prefetch_map(maps.gradient[operand]);
    }
    if (ROWS_ARE_KEYS) prefetch_map(maps.statistics);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__((CONSUMERS + 1) * WARPGROUP_THREADS, 1)
    sdpa_backward_wgmma(const __grid_constant__ Sizes sizes, const __grid_constant__ Arguments arguments,
                        const __grid_constant__ TensorMaps maps) {
  const int warp = warp_id();
  set_up(maps);
  if (warp < WARPGROUP_WARPS) {
    if constexpr (CONSUMERS > 1) shrink_registers<PRODUCER_REGISTERS>();
    if (warp == 0 && elect_one()) produce_a(sizes, maps);
    if (warp == 1 && elect_one()) produce_b(sizes, maps);
  } else {
    if constexpr (CONSUMERS > 1) grow_registers<CONSUMER_REGISTERS>();
    Consumer(sizes, arguments, maps, warp - WARPGROUP_WARPS).run();
  }
}
