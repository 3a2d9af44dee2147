// A consumer of sdpa_backward_wgmma.cu is a warpgroup that takes 64 rows of each tile through the blocks.
//
// A step issues the last block's gradients and this block's S, awaits the gradients, and issues dP into the registers
// that they have set free. P is computed while dP runs.
#pragma once
#include "gpu/cuda/sdpa_backward/wgmma_output.cuh"
#include "gpu/cuda/sdpa_backward/wgmma_scores.cuh"

struct Consumer {
  const Sizes& sizes;
  const Arguments& arguments;
  const TensorMaps& maps;
  const int warp;  // It counts among the consumers.

  Ring<A_STAGES> a_ring;
  Ring<B_STAGES> b_ring;
  u32 a_fragments[2][4 * MOST_K_STEPS];
  u32 factors[2][BLOCK_VALUES / 2];  // These are the last block's dS and P, in 16 bits.
  Gradients gradients;
  Statistics statistics;

  FUNC Consumer(const Sizes& sizes, const Arguments& arguments, const TensorMaps& maps, int warp)
      : sizes(sizes), arguments(arguments), maps(maps), warp(warp) {}
  FUNC int warpgroup() const { return warp / WARPGROUP_WARPS; }

  // The warpgroups issue their products in turn, so that one's arithmetic falls under the others' products.
  FUNC void take_turn() const {
    if (CONSUMERS > 1) named_barrier_sync(1 + warpgroup(), 2 * WARPGROUP_THREADS);
  }
  FUNC void pass_turn() const {
    if (CONSUMERS > 1) named_barrier_arrive(warpgroup() == CONSUMERS - 1 ? 1 : 2 + warpgroup(), 2 * WARPGROUP_THREADS);
  }

  FUNC void wait_for_block() const { b_barriers(b_ring.stage).full.wait(b_ring.phase); }
  FUNC void release_last_block() const { b_barriers(b_ring.previous).release(); }
  FUNC void release_rows() {
    a_barriers(a_ring.stage).release();
    a_ring.advance();
  }

  FUNC void load_fragments() {
    UNROLL
    for (int operand = 0; operand < A_IN_REGISTERS; ++operand) {
      const u32 rows = a_buffer(operand, a_ring.stage) + warp * WARP_ROWS * BOX_ROW_BYTES;
      UNROLL
      for (int step = 0; step < k_steps_of(operand); ++step)
        load_matrices((u32(&)[4])a_fragments[operand][4 * step], rows + matrix_offset(TILE_ROWS, step));
    }
  }

  // A descriptor counts in chunks.
  template <bool IS_MN_MAJOR>
  FUNC static auto b_operand(int operand, u32 stage) {
    using B = Boxes<BLOCK_COLUMNS, IS_MN_MAJOR>;
    return B{B::at(b_buffer(operand, 0)).low + stage * (B_STAGE_BYTES / CHUNK_BYTES)};
  }
  template <int OPERAND>
  FUNC auto a_operand() const {
    using A = Boxes<TILE_ROWS, false>;
    if constexpr (OPERAND < A_IN_REGISTERS) {
      return InRegisters{a_fragments[OPERAND]};
    } else {
      return A{A::at(a_buffer(OPERAND, 0)).low + a_ring.stage * (A_STAGE_BYTES / CHUNK_BYTES) +
               warpgroup() * (WARPGROUP_ROWS * BOX_CHUNKS)};
    }
  }

  // Issues S, or dP if the pass needs it.
  template <int OPERAND>
  FUNC void issue_scores(float* d) {
    if constexpr (OPERAND < A_OPERANDS) {
      const auto a = a_operand<OPERAND>();
      const auto b = b_operand<false>(OPERAND, b_ring.stage);
      wgmma_begin();
      wgmma_overwriting<BLOCK_COLUMNS>(d, a, b);
      UNROLL
      for (int step = 1; step < k_steps_of(OPERAND); ++step)
        wgmma_chained<BLOCK_COLUMNS>(d, a.step(step), b.step(step), true);
      wgmma_commit();
    }
  }

  template <int OPERAND>
  FUNC void issue_gradient(bool accumulate) {
    if constexpr (makes_gradient(OPERAND)) {
      const InRegisters a{factors[OPERAND]};
      const auto b = b_operand<true>(OPERAND, b_ring.previous);
      UNROLL
      for (int step = 0; step < BLOCK_COLUMNS / K_STEP; ++step) {
        wgmma_chained<chained_width(channels_of(OPERAND))>(gradients.sums[OPERAND], a.step(step), b.step(step),
                                                           accumulate || step > 0);
      }
    }
  }

  // These are for the block before the ring's position.
  FUNC void issue_gradients(bool accumulate) {
    wgmma_begin();
    issue_gradient<FOR_S>(accumulate);
    issue_gradient<FOR_DP>(accumulate);
    wgmma_commit();
  }
  template <int PENDING>
  FUNC void await_gradients() {
    wgmma_wait<PENDING>();
    if (MAKES_DQ_OR_DK) pin<chained_width(HEAD_SIZE) / 2>(gradients.sums[FOR_S]);
    if (MAKES_DV) pin<chained_width(VALUE_SIZE) / 2>(gradients.sums[FOR_DP]);
  }

  FUNC void compute_p(float* s, int warp_row, int column) const {
    pin<BLOCK_VALUES>(s);
    apply_window(sizes, s, warp_row, column);
    statistics.turn_s_into_p(s, b_ring.stage, arguments.scale_log2);
  }
  FUNC void compute_ds(float* dp, const float* p) const {
    if (!MAKES_DQ_OR_DK) return;
    pin<BLOCK_VALUES>(dp);
    statistics.turn_dp_into_ds(dp, b_ring.stage, p);
  }
  FUNC void round_factor(int operand, const float* from) {
    if (!makes_gradient(operand)) return;
    UNROLL
    for (int i = 0; i < BLOCK_VALUES / 2; ++i) factors[operand][i] = pack_pair(from[2 * i], from[2 * i + 1]);
    pin<BLOCK_VALUES / 2>(factors[operand]);
  }

  template <bool IS_FIRST>
  FUNC void step(int index, int warp_row, int column) {
    float s[BLOCK_VALUES], dp[BLOCK_VALUES];
    wait_for_block();
    take_turn();
    if constexpr (SCORES_FIRST && !IS_FIRST) {
      issue_scores<FOR_S>(s);
      issue_scores<FOR_DP>(dp);
      issue_gradients(index > 1);
      pass_turn();
      wgmma_wait<1>();
      compute_p(s, warp_row, column);
      compute_ds(dp, s);
      await_gradients<0>();
      release_last_block();
    } else {
      if (!IS_FIRST) issue_gradients(index > 1);
      issue_scores<FOR_S>(s);
      if (!IS_FIRST && MAKES_DQ_OR_DK) await_gradients<1>();
      issue_scores<FOR_DP>(dp);
      pass_turn();
      if (!IS_FIRST && !MAKES_DQ_OR_DK) await_gradients<1>();
      if (!IS_FIRST) release_last_block();
      wgmma_wait<A_OPERANDS - 1>();
      compute_p(s, warp_row, column);
      if (EXPONENTIALS_FIRST) {
        // This barrier is open, but ptxas cannot hoist the next wait above its loop.
        pin<BLOCK_VALUES>(s);
        wait_for_block();
      }
      wgmma_wait<0>();
      compute_ds(dp, s);
    }
    round_factor(FOR_S, dp);
    round_factor(FOR_DP, s);
    b_ring.advance();
  }

  // Lets the blocks pass that only other warpgroups need.
  FUNC void skip_blocks(int count) {
    NO_UNROLL
    for (; count > 0; --count) {
      wait_for_block();
      b_barriers(b_ring.stage).release();
      take_turn();
      pass_turn();
      b_ring.advance();
    }
  }

  FUNC void multiply(const Job& job, u32 round, int blocks) {
    const Walk walk = walk_of(sizes, job);
    const int warp_row = job.row + WARP_ROWS * warp;
    if (!ROWS_ARE_KEYS) statistics.compute(sizes, arguments, job, warp, a_buffer(FOR_DP, a_ring.stage));
    load_fragments();
    step<true>(0, warp_row, walk.block(sizes, 0).column);
    // If the rows were released any sooner, TMA could overtake an ldmatrix whose result is still unused.
    if (A_IN_REGISTERS == A_OPERANDS) release_rows();
    if (FETCHES_EARLY) statistics.fetch(sizes, arguments, read_job(round + 1), warp);
    NO_UNROLL
    for (int index = 1; index < blocks; ++index) step<false>(index, warp_row, walk.block(sizes, index).column);
    if (A_IN_REGISTERS < A_OPERANDS) release_rows();
    issue_gradients(blocks > 1);
    await_gradients<0>();
    release_last_block();
  }

  FUNC void run() {
    if (warpgroup() == CONSUMERS - 1) pass_turn();
    Job job = find_job(sizes, 0);
    await_previous_kernel();
    if (!ROWS_ARE_KEYS) statistics.fetch(sizes, arguments, job, warp);
    for (u32 round = 0; job.blocks > 0; ++round) {
      const int row = job.row + WARPGROUP_ROWS * warpgroup();
      const bool has_rows = ROWS_ARE_KEYS ? row < sizes.keys : row >= 0;
      const int blocks = has_rows ? blocks_of(sizes, job, row, WARPGROUP_ROWS) : 0;
      a_barriers(a_ring.stage).full.wait(a_ring.phase);
      if (has_rows) {
        multiply(job, round, blocks);
      } else {
        release_rows();
      }
      const Job done = read_job(round);  // Reading it again spares registers.
      job = read_job(round + 1);
      if (!ROWS_ARE_KEYS && !(FETCHES_EARLY && blocks > 0)) statistics.fetch(sizes, arguments, job, warp);
      if (blocks > 0) store_gradients(sizes, arguments, maps, gradients, done, warp);
      skip_blocks(done.blocks - blocks);
    }
    wait_for_stores<0>();
  }
};
