// A consumer of sdpa_wgmma.cu is a warpgroup that computes 64 rows of each tile.
#pragma once
#include "gpu/cuda/sdpa/wgmma_producers.cuh"
#include "gpu/cuda/sdpa/wgmma_softmax.cuh"

struct Consumer {
  const Sizes& sizes;
  const TensorMap& dst;
  float* const log_sum_exp;
  const float factor;  // This turns a dot product into an exponent of 2.
  const int warp;      // This counts among the consumers.
  QueryRing query_ring;
  KeyRing key_ring;
  ValueRing value_ring;

  // These count keys from the tile's first.
  int keys;   // The warpgroup needs this many, or 0 if it has no rows.
  int reach;  // The warp's first row sees the keys before this one, as far as they exist.

  Softmax softmax;
  float sums[SUM_COLUMNS / 2];

  FUNC Consumer(const Sizes& sizes, const TensorMap& dst, float* log_sum_exp, float factor, int warp)
      : sizes(sizes), dst(dst), log_sum_exp(log_sum_exp), factor(factor), warp(warp) {}

  FUNC int warpgroup() const { return warp / 4; }

  // Warpgroups issue their products in turn, so that one's softmax falls under the others' products.
  FUNC void take_turn() const {
    if (WARPGROUPS > 1) named_barrier_sync(1 + warpgroup(), 256);
  }
  FUNC void pass_turn() const {
    if (WARPGROUPS > 1) named_barrier_arrive(warpgroup() == WARPGROUPS - 1 ? 1 : 2 + warpgroup(), 256);
  }

  template <int KEYS>
  FUNC void issue_scores(float* scores) {
    const auto a = Boxes<TILE_ROWS, false>::at(query_ring.buffer() + warpgroup() * 64 * 128);
    const auto b = Boxes<BLOCK_KEYS, false>::at(key_ring.buffer());
    wgmma_begin();
    wgmma_overwriting<KEYS>(scores, a, b);
    UNROLL
    for (int step = 1; step < (HEAD_SIZE + 15) / 16; ++step)
      wgmma_chained<KEYS>(scores, a.step(step), b.step(step), true);
    wgmma_commit();
  }

  template <int KEYS>
  FUNC void issue_sums(bool accumulate) {
    const InRegisters a{softmax.weights};
    const auto b = Boxes<BLOCK_KEYS, true>::at(value_ring.buffer());
    value_ring.wait_until_full();
    wgmma_begin();
    UNROLL
    for (int step = 0; step < KEYS / 16; ++step)
      wgmma_chained<SUM_COLUMNS>(sums, a.step(step), b.step(step), accumulate || step > 0);
    wgmma_commit();
  }

  FUNC void await_sums() {
    wgmma_wait<0>();
    pin<SUM_COLUMNS / 2>(sums);
    value_ring.release();
  }

  template <int KEYS>
  FUNC void hide_unseen(float* scores, int block) {
    const int first = block * BLOCK_KEYS;
    const bool is_past_the_start = !HAS_WINDOW || first >= reach + 15 - sizes.window;
    if (first + KEYS <= (IS_CAUSAL ? min(reach, keys) : keys) && is_past_the_start) return;
    UNROLL
    for (int h = 0; h < 2; ++h) {
      const int own_reach = reach + lane_id() / 4 + 8 * h;
      const int end = IS_CAUSAL ? min(own_reach, keys) : keys;
      hide_outside<KEYS, HAS_WINDOW>(scores, h, own_reach - sizes.window - first, end - first);
    }
  }

  // Computes the weights of KEYS keys of this block, and adds the block before it to the sums.
  template <int KEYS, bool IS_FIRST>
  FUNC void step(int block) {
    float scores[KEYS / 2];
    key_ring.wait_until_full();
    take_turn();
    issue_scores<KEYS>(scores);
    if constexpr (!IS_FIRST) issue_sums<BLOCK_KEYS>(block > 1);
    pass_turn();
    wgmma_wait<IS_FIRST ? 0 : 1>();
    pin<KEYS / 2>(scores);
    key_ring.release();
    if ((block + 1) * BLOCK_KEYS >= keys) query_ring.release();
    hide_unseen<KEYS>(scores, block);
    if constexpr (!IS_FIRST) await_sums();
    softmax.weigh<KEYS, IS_FIRST>(scores, factor, sums);
  }

  FUNC void attend() {
    const int blocks = blocks_of(keys);
    const bool ends_narrow = NARROW_KEYS > 0 && blocks > 1 && keys - (blocks - 1) * BLOCK_KEYS <= NARROW_KEYS;
    step<BLOCK_KEYS, true>(0);
    for (int block = 1; block < blocks - ends_narrow; ++block) step<BLOCK_KEYS, false>(block);
#if NARROW_KEYS > 0
    if (ends_narrow) {
      step<NARROW_KEYS, false>(blocks - 1);
      issue_sums<NARROW_KEYS>(true);
      return await_sums();
    }
#endif
    issue_sums<BLOCK_KEYS>(blocks > 1);
    await_sums();
  }

  // Each warp stages and stores its own 16 rows, so no warp waits for another.
  FUNC void store_results(const Tile& tile) {
    const u32 staging = shared_at(OUTPUT_AT + warp * OUTPUT_BOXES * OUTPUT_BOX_BYTES);
    const int first_row = tile.row + 16 * warp;
    float inverse[2];
    UNROLL
    for (int h = 0; h < 2; ++h) {
      const float total = quad_sum(softmax.total[h]);
      inverse[h] = total == 0 ? 0 : quick_inverse(total);
      const int row = first_row + lane_id() / 4 + 8 * h;
      if (HAS_LOG_SUM_EXP && lane_id() % 4 == 0 && row < sizes.queries)
        log_sum_exp[s64(tile.batch * sizes.heads.value + tile.head) * sizes.queries + row] =
            softmax.log_sum_exp(h, total);
    }
    UNROLL
    for (int first_box = 0; first_box < VALUE_BOXES; first_box += OUTPUT_BOXES) {
      wait_for_stores<0>();
      __syncwarp();
      UNROLL
      for (int step = 0; step < 4 * OUTPUT_BOXES; ++step) {
        if (64 * first_box + 16 * step >= VALUE_SIZE) continue;
        u32 words[4] = {};
        UNROLL
        for (int j = 0; j < 4; ++j) {
          const int i = 32 * first_box + 8 * step + 2 * j;
          if (i < SUM_COLUMNS / 2) words[j] = pack_operands(sums[i] * inverse[j % 2], sums[i + 1] * inverse[j % 2]);
        }
        const u32 chunk = (step % 4 * 2 + lane_id() / 16) ^ lane_id() % 8;
        store_matrices(staging + step / 4 * OUTPUT_BOX_BYTES + lane_id() % 16 * 128 + chunk * 16, words);
      }
      publish_to_tma();
      __syncwarp();
      if (elect_one()) {
        UNROLL
        for (int box = 0; box < OUTPUT_BOXES; ++box)
          store_box(dst, staging + box * OUTPUT_BOX_BYTES, 64 * (first_box + box), first_row, tile.head, tile.batch);
        commit_stores();
      }
    }
  }

  // A block that only other warpgroups need must still be waited for and released, and costs a turn.
  FUNC void skip_blocks(int count) {
    for (; count > 0; --count) {
      key_ring.wait_until_full();
      key_ring.release();
      take_turn();
      pass_turn();
      value_ring.wait_until_full();
      value_ring.release();
    }
  }

  FUNC void run() {
    if (warpgroup() == WARPGROUPS - 1) pass_turn();
    for (u32 round = 0;; ++round) {
      query_ring.wait_until_full();
      // The shuffles tell the compiler that these are the same across the warp.
      const Tile tile = published_tile(round);
      const int tile_blocks = __shfl_sync(~0u, tile.blocks, 0);
      const int tile_row = __shfl_sync(~0u, tile.row, 0);
      if (tile_blocks == 0) break;
      const int first_key = first_key_of(sizes, tile_row);
      const int row = tile_row + 64 * warpgroup();
      keys = row < 0 ? 0 : keys_needed(sizes, first_key, row + 64);
      reach = tile_row + 16 * warp + sizes.reach - first_key;
      if (keys > 0) {
        attend();
        store_results(published_tile(round));
      } else {
        query_ring.release();
      }
      skip_blocks(tile_blocks - blocks_of(keys));
    }
    wait_for_stores<0>();
  }
};
