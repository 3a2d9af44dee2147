// Plain and dual products of few rows, whose time is that of reading the weights. Those go straight to registers, and
// src through shared memory, both one K_STEP ahead of their use.
//
// A group takes ROWS rows and 4 * THREADS_N columns. In each K_STEP a thread takes a block of STEP x 4 weights, and its
// THREADS_K partners the blocks below. Vectors of a matrix of weights lie ALONG_K or else along the columns.
//
// Compressed weights have TABLES of zero points and scales, in which a block's rows share one value for each column.

#define THREADS (THREADS_N * THREADS_K)
#include "gpu/common/reduce/lanes.h"

#define K_STEP (THREADS_K * STEP)
#define BLOCK (STEP * 4)
#define WIDTH (ACCUMULATOR_SETS * 4)  // A thread has this many sums in one row.
#define STAGE (ROWS * K_STEP)
#define SRC_FETCHES ((STAGE / SRC_VEC + THREADS - 1) / THREADS)
#define TOTALS (LONG_SUMS * ROWS * WIDTH)
#define ROWS_AT_ONCE (ROWS < 4 / ACCUMULATOR_SETS ? ROWS : 4 / ACCUMULATOR_SETS)
#define SMEM_FLOATS (ROWS_AT_ONCE * WIDTH * THREADS)

FUNC int vector_width_in(const int matrix) { return matrix == 0 ? WEIGHTS_VEC : WEIGHTS1_VEC; }
// Returns the distance from one element of a vector to the next, in a block.
FUNC int pitch_in(const int matrix) { return (matrix == 0 ? WEIGHTS_ALONG_K : WEIGHTS1_ALONG_K) ? 4 : 1; }
FUNC bool starts_vector(const int matrix, const int n) { return n / pitch_in(matrix) % vector_width_in(matrix) == 0; }

FUNC void fetch_block(const Sizes sizes, Pack* packs, GLOBAL const WEIGHTS_T* weights, const int matrix,
                      Position corner, index_t end) {
  UNROLL
  for (int n = 0; n < BLOCK; ++n) {
    if (!starts_vector(matrix, n)) continue;
    const Position at = moved(moved(corner, ROW_AXIS, n / 4), COLUMN_AXIS, n % 4);
    const index_t k = (WHOLE_STEPS ? corner : at).d[ROW_AXIS];
    const index_t column = (WHOLE_FOURS ? corner : at).d[COLUMN_AXIS];
    packs[n] = load_pack_if(k < end && column < sizes.columns,
                            weights + (matrix == 0 ? weights_offset(at) : weights1_offset(at)) / WEIGHTS_PER_UNIT,
                            vector_width_in(matrix) / WEIGHTS_PER_UNIT * sizeof(WEIGHTS_T));
  }
}

FUNC void unpack_block(float* w, const Pack* packs, const int matrix) {
  UNROLL
  for (int n = 0; n < BLOCK; ++n) {
    if (!starts_vector(matrix, n)) continue;
    float x[STEP];
    UNPACK(WEIGHTS_T, x, packs[n], vector_width_in(matrix));
    UNROLL
    for (int i = 0; i < vector_width_in(matrix); ++i) w[n + i * pitch_in(matrix)] = x[i];
  }
}

#if TABLES
// Gives the zero points of a block's four columns, and then their scales. A block past the end gets those of the last.
FUNC void fetch_tables(float* values, const Tables* tables, const int matrix, Position corner) {
  const Sizes sizes = tables->sizes;
  corner.d[ROW_AXIS] = min(corner.d[ROW_AXIS], sizes.size_k - 1);
  UNROLL
  for (int n = 0; n < 4; ++n) {
    Position at = corner;
    at.d[COLUMN_AXIS] = min(at.d[COLUMN_AXIS] + n, sizes.columns - 1);
    values[n] = matrix == 0 ? zero_points0_at(tables, at) : zero_points1_at(tables, at);
    values[4 + n] = matrix == 0 ? scales0_at(tables, at) : scales1_at(tables, at);
  }
}
#endif

// Rows past the end repeat the last.
FUNC void fetch_src(const Sizes sizes, Pack* packs, GLOBAL const SRC_T* src, Position corner, index_t end) {
  UNROLL
  for (int f = 0; f < SRC_FETCHES; ++f) {
    const u32 n = (f * THREADS + local_id()) * SRC_VEC;
    Position at = moved(corner, COLUMN_AXIS, n % K_STEP);
    at.d[ROW_AXIS] = min(at.d[ROW_AXIS] + (index_t)(n / K_STEP), sizes.rows - 1);
    packs[f] = load_pack_if(n < STAGE && at.d[COLUMN_AXIS] < end, src + src_offset(at), SRC_VEC * sizeof(SRC_T));
  }
}

FUNC void publish_src(IN_SHARED float* stage, const Pack* packs) {
  UNROLL
  for (int f = 0; f < SRC_FETCHES; ++f) {
    const u32 n = (f * THREADS + local_id()) * SRC_VEC;
    float x[SRC_VEC];
    UNPACK(SRC_T, x, packs[f], SRC_VEC);
    UNROLL
    for (int i = 0; i < SRC_VEC && n < STAGE; ++i) stage[n + i] = x[i];
  }
}

FUNC void multiply_row(float* sum, IN_SHARED const float* row, const float* w) {
  float x[STEP];
  UNROLL
  for (int k = 0; k < STEP; k += 4) {
    const float4 four = *(IN_SHARED const float4*)(row + k);
    x[k] = four.x, x[k + 1] = four.y, x[k + 2] = four.z, x[k + 3] = four.w;
  }
  UNROLL
  for (int n = 0; n < ACCUMULATOR_SETS * BLOCK; ++n) sum[n / BLOCK * 4 + n % 4] += x[n % BLOCK / 4] * w[n];
}

KERNEL(THREADS)
matmul_stream(const Sizes sizes, BUFFER(src), BUFFER(weights), BUFFER(weights1) TABLE_PARAMETERS RESULT_PARAMETERS) {
  SHARED float room[2 * STAGE > SMEM_FLOATS ? 2 * STAGE : SMEM_FLOATS];
  const Results results = RESULTS_FROM_PARAMETERS;
  uindex_t number = group_id();
  const index_t first_row = take_digit(&number, sizes.row_tiles) * ROWS;
  const index_t first_column = take_digit(&number, sizes.column_tiles) * 4 * THREADS_N;
  const u32 stack = number;
  const u32 slice = stack % slices_at_once(&results);
  const Position matrix = element_at(sizes, stack / slices_at_once(&results), 0, 0);

  const u32 own_n = WEIGHTS_ALONG_K ? local_id() / THREADS_K : local_id() % THREADS_N;
  const u32 own_k = WEIGHTS_ALONG_K ? local_id() % THREADS_K : local_id() / THREADS_N;
  const u32 k_steps = (sizes.size_k + K_STEP - 1) / K_STEP;
  const index_t end = min((index_t)slice_start(&results, slice + 1, k_steps) * K_STEP, sizes.size_k);
  const Position top = moved(moved(matrix, COLUMN_AXIS, first_column + 4 * own_n), ROW_AXIS, own_k * STEP);
  GLOBAL const WEIGHTS_T* matrices[2] = {ADDRESS(WEIGHTS_T, weights), ADDRESS(WEIGHTS_T, weights1)};
  if (!CONSTANT_WEIGHTS) await_previous_kernel();

  float sum[ROWS * WIDTH] = {0};
  DECLARE_TOTALS(totals, TOTALS);
  Pack next[ACCUMULATOR_SETS][BLOCK];
  Pack next_src[SRC_FETCHES];
  const Position left = moved(matrix, ROW_AXIS, first_row);
  const index_t start = (index_t)slice_start(&results, slice, k_steps) * K_STEP;
  if (!CONSTANT_WEIGHTS) fetch_src(sizes, next_src, ADDRESS(SRC_T, src), moved(left, COLUMN_AXIS, start), end);
  UNROLL
  for (int s = 0; s < ACCUMULATOR_SETS; ++s)
    fetch_block(sizes, next[s], matrices[s], s, moved(top, ROW_AXIS, start), end);
#if TABLES
  const Tables tables = TABLES_FROM_PARAMETERS;
  float next_tables[ACCUMULATOR_SETS][8];
  UNROLL
  for (int s = 0; s < ACCUMULATOR_SETS; ++s) fetch_tables(next_tables[s], &tables, s, moved(top, ROW_AXIS, start));
#endif
  if (CONSTANT_WEIGHTS) {
    await_previous_kernel();
    fetch_src(sizes, next_src, ADDRESS(SRC_T, src), moved(left, COLUMN_AXIS, start), end);
  }
  NO_UNROLL
  for (index_t k = start; k < end; k += K_STEP) {
    IN_SHARED float* stage = room + (uindex_t)k / K_STEP % 2 * STAGE;
    publish_src(stage, next_src);
    fetch_src(sizes, next_src, ADDRESS(SRC_T, src), moved(left, COLUMN_AXIS, k + K_STEP), end);
    float w[ACCUMULATOR_SETS * BLOCK];
    UNROLL
    for (int s = 0; s < ACCUMULATOR_SETS; ++s) {
      unpack_block(w + s * BLOCK, next[s], s);
      fetch_block(sizes, next[s], matrices[s], s, moved(top, ROW_AXIS, k + K_STEP), end);
#if TABLES
      UNROLL
      for (int n = 0; n < BLOCK; ++n)
        w[s * BLOCK + n] = (w[s * BLOCK + n] - next_tables[s][n % 4]) * next_tables[s][4 + n % 4];
      fetch_tables(next_tables[s], &tables, s, moved(top, ROW_AXIS, k + K_STEP));
#endif
    }
    group_barrier();
    UNROLL
    for (int m = 0; m < ROWS; ++m) multiply_row(sum + m * WIDTH, stage + m * K_STEP + own_k * STEP, w);
    carry_if_due(totals, sum, TOTALS, (uindex_t)k / K_STEP, STEP);
  }
  add_totals(totals, sum, TOTALS);

  // The partners' sums meet in shared memory, and a thread finishes one result at a time.
  UNROLL
  for (int m = 0; m < ROWS; m += ROWS_AT_ONCE) {
    group_barrier();
    UNROLL
    for (int n = 0; n < ROWS_AT_ONCE * WIDTH; ++n) room[n * THREADS + own_k * THREADS_N + own_n] = sum[m * WIDTH + n];
    group_barrier();
    NO_UNROLL
    for (u32 n = local_id(); n < ROWS_AT_ONCE * 4 * THREADS_N; n += THREADS) {
      const u32 row = n / (4 * THREADS_N);
      const u32 column = n % (4 * THREADS_N);
      const Position at = moved(moved(matrix, ROW_AXIS, first_row + m + row), COLUMN_AXIS, first_column + column);
      float x[VALUES];
      UNROLL
      for (int s = 0; s < ACCUMULATOR_SETS; ++s) {
        x[s] = combine_in_smem(room + (row * WIDTH + s * 4 + column % 4) * THREADS + column / 4, THREADS_K, THREADS_N,
                               REDUCE_SUM);
      }
      if (at.d[ROW_AXIS] < sizes.rows && at.d[COLUMN_AXIS] < sizes.columns) finish_sums(&results, x, at, slice, 0);
    }
  }
}
