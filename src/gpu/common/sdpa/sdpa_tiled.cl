// Attention with an online softmax. A group takes a tile of rows, and passes over their keys.
//
// If IS_SPLIT, several groups share those keys. Each leaves its own result and log-sum-exp in `parts`, and sdpa_join.cl
// weighs them together.
#include "gpu/common/sdpa/forward_tile.h"
#include "gpu/common/sdpa/tile_products.h"

KERNEL(THREADS) sdpa_tiled(ATTENTION_PARAMETERS, BUFFER(dst), BUFFER(log_sum_exp), BUFFER(parts) EPILOGUE_PARAMETERS) {
  SHARED Stage stage;
  await_previous_kernel();
  Head head = HEAD_FROM_PARAMETERS;
  const Work work = enter_tile(&head, ROWS, COLUMNS);
  for (int r = local_id(); r < ROWS; r += THREADS) {
    const index_t row = work.first_row + r;
    stage.row_starts[0][r] = has_query(&head, row) ? queries_offset(row_position(&head, row)) : ABSENT;
  }
  DECLARE_VECTORS(query_vectors, QUERIES_T, queries, stage.row_starts[0], HEAD_SIZE);
  DECLARE_VECTORS(key_vectors, KEYS_T, keys, stage.column_starts[0], HEAD_SIZE);
  DECLARE_VECTORS(value_vectors, VALUES_T, values, stage.column_starts[1], VALUE_SIZE);

  float sums[ROWS_EACH][OWNED(VALUE_SIZE)];
  float row_max[ROWS_EACH];
  float row_sum[ROWS_EACH];  // This covers the thread's own columns, until the last tile is done.
  EACH_ROW(i) {
    row_max[i] = -INFINITY;
    row_sum[i] = 0;
    EACH_CHANNEL(j, VALUE_SIZE) sums[i][j] = 0;
  }

  const Range seen = work.keys;
  for (index_t first_key = seen.begin; first_key < seen.end; first_key += COLUMNS) {
    group_barrier();
    for (int c = local_id(); c < COLUMNS; c += THREADS) {
      const Position at = key_position(&head, first_key + c);
      const bool is_present = at.d[0] >= 0 && first_key + c < seen.end;
      stage.column_starts[0][c] = is_present ? keys_offset(at) : ABSENT;
      stage.column_starts[1][c] = is_present ? values_offset(at) : ABSENT;
    }
    float scores[ROWS_EACH][COLUMNS_EACH];
    dot_products(scores, &stage, query_vectors, key_vectors);

    float new_max[ROWS_EACH];
    EACH_ROW(i) {
      new_max[i] = row_max[i];
      EACH_COLUMN(j) {
        const Score score = score_of(&head, scores[i][j], work.first_row + own_row(i), first_key + own_column(j));
        scores[i][j] = stage.column_starts[0][own_column(j)] != ABSENT ? score.value : -INFINITY;
        new_max[i] = fmax(new_max[i], scores[i][j]);
      }
    }
    combine_rows(new_max, &stage, true);
    EACH_ROW(i) {
      const float shift = new_max[i] == -INFINITY ? 0 : new_max[i];
      const float correction = exp(row_max[i] - shift);
      row_max[i] = new_max[i];
      row_sum[i] *= correction;
      EACH_CHANNEL(j, VALUE_SIZE) sums[i][j] *= correction;
      EACH_COLUMN(j) row_sum[i] += scores[i][j] = exp(scores[i][j] - shift);
    }
    add_weighted(&sums[0][0], &stage, scores, value_vectors);
  }
  combine_rows(row_sum, &stage, false);

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  EACH_ROW(i) {
    if (!owns_row(&head, work.first_row + own_row(i))) continue;
    const Position at = row_position(&head, work.first_row + own_row(i));
    const float logarithm = row_max[i] + log(row_sum[i]);
    GLOBAL float* part = part_of(&head, work, ADDRESS(float, parts), at);
    if (IS_SPLIT && own_column(0) == 0) part[VALUE_SIZE] = logarithm;
    if (!IS_SPLIT && HAS_LOG_SUM_EXP && own_column(0) == 0) ADDRESS(float, log_sum_exp)[flat_offset(at)] = logarithm;
    EACH_CHANNEL(j, VALUE_SIZE) {
      if (own_column(j) >= VALUE_SIZE) continue;
      float x = row_sum[i] == 0 ? 0 : sums[i][j] / row_sum[i];
      if (IS_SPLIT) {
        part[own_column(j)] = x;
      } else {
        apply_epilogue(&epilogue, &x, moved(at, 3, own_column(j)), 0);
        ADDRESS(DST_T, dst)[dst_offset(moved(at, 3, own_column(j)))] = NARROW(DST_T, x);
      }
    }
  }
}
