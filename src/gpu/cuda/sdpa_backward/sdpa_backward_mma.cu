// A pass of backward attention with cp.async and mma.sync. A block takes one tile, and copies the next block of columns
// while it multiplies this one. Beside the macros of pass.cuh, the host defines these:
//   A_IN_REGISTERS   how many operands of A stay in registers
//   BLOCKS_PER_SM    how many blocks must fit the registers of an SM
//   HAS_SOFT_CAP, HAS_MASK, MASK_T, MASK_IS_ADDED, MASK_COLUMNS_ARE_DENSE
#include "gpu/cuda/sdpa_backward/gradients.cuh"
#include "gpu/cuda/sdpa_backward/mma_products.cuh"

constexpr int STAGES = 2;
constexpr u32 STAGE_BYTES = B_STAGE_BYTES + STATISTICS_BYTES;

// Plain scores take one multiply-add, in powers of 2. The others stay in natural units until the log-sum-exp has been
// subtracted, since a mask often holds the lowest float, which log2(e) would take to infinity.
constexpr bool HAS_PLAIN_SCORES = !HAS_SOFT_CAP && !HAS_MASK;

struct Warp {
  const Sizes& sizes;
  const Arguments& arguments;
  const RowTile& tile;
  const Sequence& sequence;
  const int first_row;

  WarpRows rows;
  Gradients gradients = {};
  Range seen[2];               // Each of the thread's two rows sees these columns.
  float row_statistics[2][2];  // These are by statistic and row, where the rows are queries.

  FUNC Warp(const Sizes& sizes, const Arguments& arguments, const RowTile& tile, const Sequence& sequence, u32 a_buffer)
      : sizes(sizes),
        arguments(arguments),
        tile(tile),
        sequence(sequence),
        first_row(tile.row + warp_id() * WARP_ROWS) {
    rows.address = a_buffer + (first_row - tile.row) * BOX_ROW_BYTES;
    UNROLL
    for (int half = 0; half < 2; ++half) {
      seen[half] = sequence.seen_by(first_row + own_row(half), 1);
      if (!ROWS_ARE_KEYS) compute_statistics(half);
    }
  }

  FUNC void compute_statistics(int half) {
    const int query = first_row + own_row(half);
    const bool is_token = sequence.has_row(query);
    const u8* result = token_at(arguments.result, tile.batch, tile.head, query);
    const u8* diff_result = token_at(arguments.a[FOR_DP], tile.batch, tile.head, query);
    float share = 0;
    UNROLL
    for (int first = 0; first < VALUE_SIZE / CHUNK_CHANNELS; first += 4) {
      const int chunk = first + lane_id() % 4;
      const bool is_inside = is_token && chunk < VALUE_SIZE / CHUNK_CHANNELS;
      share = add_products(share, load_pack_if(is_inside, result + chunk * CHUNK_BYTES, CHUNK_BYTES),
                           load_pack_if(is_inside, diff_result + chunk * CHUNK_BYTES, CHUNK_BYTES));
    }
    const float given = is_token ? arguments.log_sum_exp[log_sum_exp_index(sizes, tile.batch, tile.head, query)] : 0;
    row_statistics[LOG_SUM_EXP][half] = usable_log_sum_exp(given) * (HAS_PLAIN_SCORES ? LOG2_E : 1);
    row_statistics[DELTA][half] = sum_over_row(share);
    if (!is_token || own_column() != 0) return;
    UNROLL
    for (int statistic = 0; statistic < 2; ++statistic) {
      arguments.statistics[statistic_index(sizes, tile.batch, tile.head, statistic, query)] =
          row_statistics[statistic][half];
    }
  }

  // Calls visit(i, the statistic of its query) for each of the thread's values of S.
  template <class Visit>
  FUNC void with_statistic(int statistic, u32 stage, Visit visit) const {
    UNROLL
    for (int j = 0; j < BLOCK_COLUMNS / 8; ++j) {
      const u32 address = stage + B_STAGE_BYTES + (statistic * BLOCK_COLUMNS + 8 * j + own_column()) * sizeof(float);
      const float2 pair = ROWS_ARE_KEYS ? load_shared_pair(address)
                                        : float2{row_statistics[statistic][0], row_statistics[statistic][1]};
      UNROLL
      for (int i = 0; i < 4; ++i) visit(4 * j + i, (ROWS_ARE_KEYS ? i % 2 : i / 2) ? pair.y : pair.x);
    }
  }

  // Value i lies this many columns after the thread's first.
  FUNC static int column_of(int i) { return i / 4 * 8 + i % 2; }

  FUNC bool is_seen(Block block, int i) const {
    const Range range = seen[i / 2 % 2];
    const int first = block.column + own_column();
    return column_of(i) >= range.begin - first && column_of(i) < range.end - first;
  }

  FUNC bool is_wholly_seen(Block block) const {
    return __all_sync(~0u, block.column >= max(seen[0].begin, seen[1].begin) &&
                               block.column + BLOCK_COLUMNS <= min(seen[0].end, seen[1].end));
  }

  // Loads what the mask adds to each score. It is not read where the window or a length hides the score anyway.
  FUNC void load_mask(Block block, float (&addends)[BLOCK_VALUES]) const {
    const View& mask = arguments.mask;
    const s64 column_stride = MASK_COLUMNS_ARE_DENSE ? sizeof(MASK_T) : mask.channel_stride;
    const u8* first = token_at(mask, tile.batch, ROWS_ARE_KEYS ? block.head : tile.head, first_row + own_row(0)) +
                      (block.column + own_column()) * column_stride;
    UNROLL
    for (int i = 0; i < BLOCK_VALUES; ++i) {
      const u8* from = first + i / 2 % 2 * 8 * mask.token_stride + i % 2 * column_stride;
      const float x = WIDEN(MASK_T, is_seen(block, i) ? *(const MASK_T*)from : MASK_T(0));
      addends[i] = MASK_IS_ADDED ? x : x != 0 ? 0 : -INFINITY;
      if (i % 4 == 3) first += 8 * column_stride;
    }
  }

  // Computes P. With a soft cap, `slopes` gets the derivative of each capped score by the scaled one.
  FUNC void compute_probabilities(Block block, u32 stage, float (&p)[BLOCK_VALUES], float (&slopes)[BLOCK_VALUES]) {
    float addends[BLOCK_VALUES] = {};
    if (HAS_MASK) load_mask(block, addends);
    rows.multiply(FOR_S, p, stage);
    with_statistic(LOG_SUM_EXP, stage, [&](int i, float log_sum_exp) {
      if (HAS_PLAIN_SCORES) {
        p[i] = quick_exp2(fmaf(p[i], arguments.scale_log2, -log_sum_exp));
      } else if (HAS_SOFT_CAP) {
        const float bounded = tanhf(p[i] * arguments.scale_over_cap);
        slopes[i] = fmaf(-bounded, bounded, 1);
        p[i] = quick_exp2((fmaf(bounded, arguments.soft_cap, addends[i]) - log_sum_exp) * LOG2_E);
      } else {
        p[i] = quick_exp2((fmaf(p[i], arguments.scale, addends[i]) - log_sum_exp) * LOG2_E);
      }
    });
    if (is_wholly_seen(block)) return;
    UNROLL
    for (int i = 0; i < BLOCK_VALUES; ++i) p[i] = is_seen(block, i) ? p[i] : 0;
  }

  FUNC void take(Block block, u32 stage) {
    const u32 second_operand = stage + operand_bytes(FOR_S, BLOCK_COLUMNS);
    float p[BLOCK_VALUES], slopes[BLOCK_VALUES];
    compute_probabilities(block, stage, p, slopes);
    if (MAKES_DV) add_to_gradient(FOR_DP, gradients.sums[FOR_DP], p, second_operand);
    if (!MAKES_DQ_OR_DK) return;

    UNROLL
    for (int i = 0; i < HAS_SOFT_CAP * BLOCK_VALUES; ++i) p[i] *= slopes[i];
    float ds[BLOCK_VALUES];
    rows.multiply(FOR_DP, ds, second_operand);
    with_statistic(DELTA, stage, [&](int i, float delta) { ds[i] = p[i] * (ds[i] - delta); });
    add_to_gradient(FOR_S, gradients.sums[FOR_S], ds, stage);
  }
};

FUNC void copy_block(const Sizes& sizes, const Arguments& arguments, int batch, Block block, int length, u32 stage) {
  UNROLL
  for (int operand = 0; operand < 2; ++operand) {
    copy_operand<BLOCK_COLUMNS>(stage + operand * operand_bytes(FOR_S, BLOCK_COLUMNS), operand, arguments.b[operand],
                                batch, block.head, block.column, length);
  }
  static_assert(2 * BLOCK_COLUMNS <= THREADS);
  if (ROWS_ARE_KEYS && threadIdx.x < 2 * BLOCK_COLUMNS) {
    const int query = block.column + threadIdx.x % BLOCK_COLUMNS;
    const s64 index = statistic_index(sizes, batch, block.head, threadIdx.x / BLOCK_COLUMNS, query);
    copy_async<sizeof(float)>(stage + B_STAGE_BYTES + threadIdx.x * sizeof(float), arguments.statistics + index,
                              query < length);
  }
  copy_async_commit();
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sdpa_backward_mma(const __grid_constant__ Sizes sizes, const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(128) u8 shared_memory[];
  const u32 a_buffer = shared_address(shared_memory);
  const auto stage_of = [&](u32 index) { return a_buffer + A_STAGE_BYTES + index % STAGES * STAGE_BYTES; };
  const RowTile tile = find_tile(sizes, blockIdx.x);
  await_previous_kernel();

  const Sequence sequence(sizes, tile.batch, arguments.query_lengths, arguments.key_lengths);
  const Range seen = sequence.seen_by(tile.row, TILE_ROWS);
  const Walk walk(sizes, tile, seen);
  const int blocks = walk.blocks_for(sizes, seen);
  const auto start_copy = [&](int index) {
    copy_block(sizes, arguments, tile.batch, walk.block(sizes, index), sequence.columns(), stage_of(index));
  };
  if (blocks > 0) {
    UNROLL
    for (int operand = 0; operand < A_OPERANDS; ++operand) {
      copy_operand<TILE_ROWS>(a_buffer + operand * operand_bytes(FOR_S, TILE_ROWS), operand, arguments.a[operand],
                              tile.batch, head_of(sizes, tile), tile.row, sequence.rows());
    }
    start_copy(0);
  }

  Warp warp(sizes, arguments, tile, sequence, a_buffer);
  const Range seen_by_warp = sequence.seen_by(warp.first_row, WARP_ROWS);
  copy_async_wait<0>();
  __syncthreads();
  if (blocks > 0) warp.rows.load_resident_fragments();
  NO_UNROLL
  for (int index = 0; index < blocks; ++index) {
    if (index + 1 < blocks) start_copy(index + 1);
    const Block block = walk.block(sizes, index);
    if (block.column < seen_by_warp.end && block.column + BLOCK_COLUMNS > seen_by_warp.begin)
      warp.take(block, stage_of(index));
    // After this the next block has landed, and no warp reads this one any more.
    copy_async_wait<0>();
    __syncthreads();
  }
  warp.gradients.store(sizes, arguments, tile, warp.first_row, sequence.rows());
}
