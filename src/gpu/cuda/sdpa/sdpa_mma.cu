// Forward attention with mma.sync, for sm_80 and later. A block takes a tile of rows, which run through the heads of a
// group before the queries, and passes over their keys. mma_layout.cuh lists the macros.
//
// Blocks of K and of V arrive in turn by cp.async. While one is multiplied, 2 * STAGES - 1 more are on their way.
#include "gpu/cuda/ptx/mma.cuh"
#include "gpu/cuda/sdpa/mma_output.cuh"
#if IN_CLUSTER
#include "gpu/cuda/sdpa/mma_cluster.cuh"
#endif

// Copies queries, keys and values to shared memory. What does not exist is never read, and becomes zeros.
struct Loader {
  const Head& head;
  Work work;
  SharedMemory shared;
  const SRC_T *queries, *keys, *values;

  FUNC void copy_queries() const {
    const Sizes sizes = head.sizes;
    UNROLL
    for (int i = 0; i < QueryPanel::LINES_EACH; ++i) {
      const index_t row = work.first_row + QueryPanel::copied_line(i);
      shared.queries().copy_line(i, queries + queries_offset(row_position(&head, row)), has_query(&head, row));
    }
  }

  // Copies the block of K or V from `first_key` on, as one group of copies.
  template <bool IS_VALUES>
  FUNC void copy_block(index_t first_key, u32 stage) const {
    const Sizes sizes = head.sizes;
    if (first_key < work.keys.end) {
      // The pages are looked up together, before the first copy.
      const SRC_T* lines[KeyPanel::LINES_EACH];
      bool exists[KeyPanel::LINES_EACH];
      UNROLL
      for (int i = 0; i < KeyPanel::LINES_EACH; ++i) {
        const index_t key = first_key + KeyPanel::copied_line(i);
        Position at = {{head.key_span.batch, head.key_head, head.key_span.first + key}};
        if (HAS_PAGES) at = key_position(&head, key);
        exists[i] = key < work.keys.end && (!HAS_PAGES || at.d[0] >= 0);
        lines[i] = IS_VALUES ? values + values_offset(at) : keys + keys_offset(at);
      }
      UNROLL
      for (int i = 0; i < KeyPanel::LINES_EACH; ++i) {
        if (IS_VALUES) shared.values(stage).copy_line(i, lines[i], exists[i]);
        if (!IS_VALUES) shared.keys(stage).copy_line(i, lines[i], exists[i]);
        if (!IS_VALUES && HAS_PAGES && threadIdx.x % 8 == 0)
          shared.key_biases(stage)[KeyPanel::copied_line(i)] = exists[i] ? 0 : -INFINITY;
      }
    }
    copy_async_commit();
  }
};

// While the previous kernel runs, draws the first keys and values into the L2 cache. The lengths cannot be read yet, so
// it assumes that the sequence is full.
FUNC void prefetch_first_blocks(Head head, const SRC_T* keys, const SRC_T* values) {
  constexpr int LINE_CHANNELS = 128 / sizeof(SRC_T);
  const Sizes sizes = head.sizes;
  head.query_side.lengths = head.key_side.lengths = nullptr;
  const Range own = enter_tile(&head, TILE_ROWS, BLOCK_KEYS).keys;
  NO_UNROLL
  for (index_t key = own.begin + threadIdx.x; key < min(own.end, own.begin + STAGES * BLOCK_KEYS); key += THREADS) {
    const Position at = key_position(&head, key);
    UNROLL
    for (int channel = 0; channel < HEAD_SIZE; channel += LINE_CHANNELS)
      prefetch_to_l2(keys + keys_offset(at) + channel);
    UNROLL
    for (int channel = 0; channel < VALUE_SIZE; channel += LINE_CHANNELS)
      prefetch_to_l2(values + values_offset(at) + channel);
  }
}

// Adds a times two neighbouring tiles of B, of 8 columns each, to the eight values at d.
FUNC void multiply_pair(float* d, const u32 (&a)[4], const u32 (&b)[4]) {
  mma(*(float(*)[4])d, a, b[0], b[1]);
  mma(*(float(*)[4])(d + 4), a, b[2], b[3]);
}

FUNC void multiply_keys(Scores& scores, QueryPanel queries, KeyPanel keys, WarpPlace place) {
  const u32 lane = lane_id();
  UNROLL
  for (int step = 0; step < KeyPanel::STEPS; ++step) {
    u32 a[ROW_TILES][4];
    UNROLL
    for (int m = 0; m < ROW_TILES; ++m)
      load_matrices(a[m], queries.chunk_at(place.first_row() + lane % 16, 16 * m, step, lane / 16));
    UNROLL
    for (int n = 0; n < WARP_KEYS / 16; ++n) {
      u32 b[4];
      load_matrices(b, keys.chunk_at(place.first_key() + lane / 16 * 8 + lane % 8, 16 * n, step, lane / 8 % 2));
      UNROLL
      for (int m = 0; m < ROW_TILES; ++m) multiply_pair(&scores[m][8 * n], a[m], b);
    }
  }
}

FUNC void multiply_values(Sums& sums, const Scores& scores, OnlineSoftmax& softmax, ValuePanel values,
                          WarpPlace place) {
  const u32 lane = lane_id();
  UNROLL
  for (int n = 0; n < WARP_KEYS / 16; ++n) {
    u32 a[ROW_TILES][4];
    UNROLL
    for (int m = 0; m < ROW_TILES; ++m) softmax.weigh(a[m], &scores[m][8 * n], m);
    UNROLL
    for (int step = 0; step < ValuePanel::STEPS; ++step) {
      u32 b[4];
      load_transposed_matrices(b, values.chunk_at(place.first_key() + lane % 16, 16 * n, step, lane / 16));
      UNROLL
      for (int m = 0; m < ROW_TILES; ++m) multiply_pair(&sums[m][8 * step], a[m], b);
    }
  }
}

// After this, the oldest block has arrived, and all warps are done with the one before it.
FUNC void await_block() {
  copy_async_wait<2 * STAGES - 2>();
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sdpa_mma(ATTENTION_PARAMETERS, BUFFER(dst), BUFFER(log_sum_exp), BUFFER(parts) EPILOGUE_PARAMETERS) {
  extern __shared__ __align__(128) char shared_bytes[];
  const SharedMemory shared{shared_bytes};
  const WarpPlace place{warp_id()};
  Head head = HEAD_FROM_PARAMETERS;
#if IN_CLUSTER
  const Inbox inbox(shared);
#endif
  if (KEY_WARPS > 1 && !HAS_PAGES && !HAS_QUERY_OFFSETS && !HAS_KEY_OFFSETS)
    prefetch_first_blocks(head, ADDRESS(SRC_T, keys), ADDRESS(SRC_T, values));
  if (IN_CLUSTER) admit_next_kernel();
  await_previous_kernel();
  const Work work = enter_tile(&head, TILE_ROWS, BLOCK_KEYS);
  if (!owns_row(&head, work.first_row)) return;

  const Loader loader{head, work, shared, ADDRESS(SRC_T, queries), ADDRESS(SRC_T, keys), ADDRESS(SRC_T, values)};
  loader.copy_queries();
  UNROLL
  for (int stage = 0; stage < STAGES; ++stage) {
    loader.copy_block<false>(work.keys.begin + stage * BLOCK_KEYS, stage);
    if (stage < STAGES - 1) loader.copy_block<true>(work.keys.begin + stage * BLOCK_KEYS, stage);
  }

  // Rows without a query get their zeros at the end, so it does not matter what they see.
  const index_t first_row = work.first_row + place.first_row();
  const Range seen_by_all = {keys_of_rows(&head, first_row + WARP_ROWS - 1, 1).begin,
                             keys_of_rows(&head, first_row, 1).end};
  OnlineSoftmax softmax(scale);
  Sums sums = {};
  u32 stage = 0;
  NO_UNROLL
  for (index_t first_key = work.keys.begin; first_key < work.keys.end; first_key += BLOCK_KEYS) {
    await_block();
    loader.copy_block<true>(first_key + (STAGES - 1) * BLOCK_KEYS, (stage + STAGES - 1) % STAGES);
    Scores scores = {};
    multiply_keys(scores, shared.queries(), shared.keys(stage), place);
    finish_scores(scores, head, first_row, first_key + place.first_key(), seen_by_all,
                  shared.key_biases(stage) + place.first_key());

    await_block();
    loader.copy_block<false>(first_key + STAGES * BLOCK_KEYS, stage);
    softmax.admit(scores, sums);
    multiply_values(sums, scores, softmax, shared.values(stage), place);
    stage = (stage + 1) % STAGES;
  }
  copy_async_wait<0>();  // Without any key, the queries are still on their way.

  const Destination to{ADDRESS(DST_T, dst), ADDRESS(float, log_sum_exp), ADDRESS(float, parts),
                       EPILOGUE_FROM_PARAMETERS};
  UNROLL
  for (int m = 0; m < ROW_TILES; ++m) {
    __syncthreads();
    share_results(shared, place.warp, m, sums, softmax);
    __syncthreads();
#if IN_CLUSTER
    inbox.join_and_store(head, work, softmax.factor, to);
#else
    store_results(shared, m, head, work, softmax.factor, to);
#endif
  }
}
