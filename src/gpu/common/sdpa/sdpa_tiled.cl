// Attention with an online softmax. A group takes a tile of rows, and passes over their keys.
//
// If IS_SPLIT, several groups share those keys. Each leaves its own result and log-sum-exp in `parts`, and sdpa_join.cl
// weighs them together.
#include "gpu/common/sdpa/scores.h"
#include "gpu/common/sdpa/tile_products.h"

// Returns this group's share of the keys, in whole tiles.
FUNC Range share_of(Range all, index_t split, index_t splits) {
  const index_t each = ((max(all.end - all.begin, (index_t)0) + splits - 1) / splits + COLUMNS - 1) / COLUMNS * COLUMNS;
  const Range share = {all.begin + split * each, min(all.begin + (split + 1) * each, all.end)};
  return share;
}

KERNEL(THREADS) sdpa_tiled(ATTENTION_PARAMETERS, BUFFER(dst), BUFFER(log_sum_exp), BUFFER(parts) EPILOGUE_PARAMETERS) {
  SHARED Stage stage;
  uindex_t number = group_id();
  const index_t split = take_digit(&number, sizes.splits);
  const index_t key_head = take_digit(&number, sizes.key_heads);
  await_previous_kernel();

  // Under a causal mask the last tiles are the longest, so they start first.
  Head head = HEAD_FROM_PARAMETERS;
  const Tile tile = tile_at(head.query_side, sizes.tiles - 1 - number, sizes.group.value, ROWS);
  enter_head(&head, tile.sequence, key_head);
  for (int r = local_id(); r < ROWS; r += THREADS) {
    const index_t row = tile.first_row + r;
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

  const Range all = keys_of_rows(&head, tile.first_row, ROWS);
  const Range seen = IS_SPLIT ? share_of(all, split, sizes.splits.value) : all;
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
        const Score score = score_of(&head, scores[i][j], tile.first_row + own_row(i), first_key + own_column(j));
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
    if (!owns_row(&head, tile.first_row + own_row(i))) continue;
    const Position at = row_position(&head, tile.first_row + own_row(i));
    const float logarithm = row_max[i] + log(row_sum[i]);
    GLOBAL float* part = ADDRESS(float, parts) + (flat_offset(at) * (s64)sizes.splits.value + split) * (VALUE_SIZE + 1);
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
