// The gradient of attention, in two kernels, so that no two groups add to one result and the bits repeat. Both
// recompute the probabilities P from the log-sum-exp, and the gradient of the dot products dS = P * (dO x V^T - delta)
// * slope.
//
// diff_queries runs first, with rows of queries. It also stores each row's delta, the dot product of dO and O.
// diff_keys_and_values has keys as its rows, and the rows of the other kernel as its columns.
#include "gpu/common/sdpa/scores.h"
#include "gpu/common/sdpa/tile_products.h"

#define GRADIENT_PARAMETERS ATTENTION_PARAMETERS, BUFFER(diff_result), BUFFER(log_sum_exp), BUFFER(delta)

// Turns the dot product of a query and a key into P, and that of dO and the value into dS.
FUNC void flow_back(const Head* head, index_t row, index_t key, float log_sum_exp, float delta, float* product,
                    float* gradient) {
  const Score score = score_of(head, *product, row, key);
  const bool is_seen = score.value != -INFINITY;
  *product = is_seen ? exp(score.value - log_sum_exp) : 0;
  *gradient = is_seen ? *product * (*gradient - delta) * score.slope : 0;
}

#define STORE_VECTOR(T, name, at, sums, size)                                                                    \
  EACH_CHANNEL(j, size) {                                                                                        \
    if (own_column(j) < size) ADDRESS(T, name)[name##_offset(moved(at, 3, own_column(j)))] = NARROW(T, sums[j]); \
  }

// These note where the rows of queries, or the keys, lie in their two tensors.
FUNC void locate_rows(const Head* head, IN_SHARED index_t* in_queries, IN_SHARED index_t* in_diff_result, index_t first,
                      const int count) {
  const Sizes sizes = head->sizes;
  for (int n = local_id(); n < count; n += THREADS) {
    const Position at = row_position(head, first + n);
    in_queries[n] = has_query(head, first + n) ? queries_offset(at) : ABSENT;
    in_diff_result[n] = has_query(head, first + n) ? diff_result_offset(at) : ABSENT;
  }
}

FUNC void locate_keys(const Head* head, IN_SHARED index_t* in_keys, IN_SHARED index_t* in_values, index_t first,
                      const int count) {
  const Sizes sizes = head->sizes;
  for (int n = local_id(); n < count; n += THREADS) {
    const Position at = key_position(head, first + n);
    in_keys[n] = at.d[0] >= 0 ? keys_offset(at) : ABSENT;
    in_values[n] = at.d[0] >= 0 ? values_offset(at) : ABSENT;
  }
}

#ifdef DIFF_QUERIES_T

KERNEL(THREADS) diff_queries(GRADIENT_PARAMETERS, BUFFER(result), BUFFER(diff_queries)) {
  SHARED Stage stage;
  uindex_t number = group_id();
  const index_t key_head = take_digit(&number, sizes.key_heads);
  await_previous_kernel();
  Head head = HEAD_FROM_PARAMETERS;
  const Tile tile = tile_at(head.query_side, sizes.tiles - 1 - number, sizes.group.value, ROWS);
  enter_head(&head, tile.sequence, key_head);
  locate_rows(&head, stage.row_starts[0], stage.row_starts[1], tile.first_row, ROWS);
  DECLARE_VECTORS(query_vectors, QUERIES_T, queries, stage.row_starts[0], HEAD_SIZE);
  DECLARE_VECTORS(diff_result_vectors, DIFF_RESULT_T, diff_result, stage.row_starts[1], VALUE_SIZE);
  DECLARE_VECTORS(key_vectors, KEYS_T, keys, stage.column_starts[0], HEAD_SIZE);
  DECLARE_VECTORS(value_vectors, VALUES_T, values, stage.column_starts[1], VALUE_SIZE);
  group_barrier();

  float sums[ROWS_EACH][OWNED(HEAD_SIZE)];
  float logarithms[ROWS_EACH];
  float deltas[ROWS_EACH];
  EACH_ROW(i) {
    EACH_CHANNEL(j, HEAD_SIZE) sums[i][j] = 0;
    logarithms[i] = deltas[i] = 0;
    if (!has_query(&head, tile.first_row + own_row(i))) continue;
    const Position at = row_position(&head, tile.first_row + own_row(i));
    logarithms[i] = ADDRESS(float, log_sum_exp)[flat_offset(at)];
    for (int c = own_column(0); c < VALUE_SIZE; c += LANES) {
      deltas[i] += channel_of(diff_result_vectors, own_row(i), c) *
                   WIDEN(RESULT_T, ADDRESS(RESULT_T, result)[result_offset(moved(at, 3, c))]);
    }
  }
  combine_rows(deltas, &stage, false);

  const Range seen = keys_of_rows(&head, tile.first_row, ROWS);
  for (index_t first_key = seen.begin; first_key < seen.end; first_key += COLUMNS) {
    group_barrier();
    locate_keys(&head, stage.column_starts[0], stage.column_starts[1], first_key, COLUMNS);
    float products[ROWS_EACH][COLUMNS_EACH];
    float gradients[ROWS_EACH][COLUMNS_EACH];
    dot_products(products, &stage, query_vectors, key_vectors);
    dot_products(gradients, &stage, diff_result_vectors, value_vectors);
    EACH_ROW(i) EACH_COLUMN(j) {
      flow_back(&head, tile.first_row + own_row(i), first_key + own_column(j), logarithms[i], deltas[i],
                &products[i][j], &gradients[i][j]);
    }
    add_weighted(&sums[0][0], &stage, gradients, key_vectors);
  }
  group_barrier();

  EACH_ROW(i) {
    if (!owns_row(&head, tile.first_row + own_row(i))) continue;
    const Position at = row_position(&head, tile.first_row + own_row(i));
    if (own_column(0) == 0) ADDRESS(float, delta)[flat_offset(at)] = deltas[i];
    STORE_VECTOR(DIFF_QUERIES_T, diff_queries, at, sums[i], HEAD_SIZE)
  }
}

#else

KERNEL(THREADS) diff_keys_and_values(GRADIENT_PARAMETERS, BUFFER(diff_keys), BUFFER(diff_values)) {
  SHARED Stage stage;
  uindex_t number = group_id();
  const index_t key_head = take_digit(&number, sizes.key_heads);
  await_previous_kernel();
  Head head = HEAD_FROM_PARAMETERS;
  const Tile tile = tile_at(head.key_side, number, 1, ROWS);
  enter_head(&head, tile.sequence, key_head);
  locate_keys(&head, stage.row_starts[0], stage.row_starts[1], tile.first_row, ROWS);
  DECLARE_VECTORS(key_vectors, KEYS_T, keys, stage.row_starts[0], HEAD_SIZE);
  DECLARE_VECTORS(value_vectors, VALUES_T, values, stage.row_starts[1], VALUE_SIZE);
  DECLARE_VECTORS(query_vectors, QUERIES_T, queries, stage.column_starts[0], HEAD_SIZE);
  DECLARE_VECTORS(diff_result_vectors, DIFF_RESULT_T, diff_result, stage.column_starts[1], VALUE_SIZE);

  float key_sums[ROWS_EACH][OWNED(HEAD_SIZE)];
  float value_sums[ROWS_EACH][OWNED(VALUE_SIZE)];
  EACH_ROW(i) EACH_CHANNEL(j, HEAD_SIZE) key_sums[i][j] = 0;
  EACH_ROW(i) EACH_CHANNEL(j, VALUE_SIZE) value_sums[i][j] = 0;

  const Range seeing =
      queries_seeing(head.band, head.query_span, head.key_span, tile.first_row, tile.first_row + ROWS - 1);
  const index_t group = sizes.group.value;
  for (index_t first_row = seeing.begin * group; first_row < seeing.end * group; first_row += COLUMNS) {
    group_barrier();
    locate_rows(&head, stage.column_starts[0], stage.column_starts[1], first_row, COLUMNS);
    float products[ROWS_EACH][COLUMNS_EACH];
    float gradients[ROWS_EACH][COLUMNS_EACH];
    dot_products(products, &stage, key_vectors, query_vectors);
    dot_products(gradients, &stage, value_vectors, diff_result_vectors);
    EACH_COLUMN(j) {
      const index_t row = first_row + own_column(j);
      const index_t flat = flat_offset(row_position(&head, row));
      const float logarithm = has_query(&head, row) ? ADDRESS(float, log_sum_exp)[flat] : 0;
      const float delta = has_query(&head, row) ? ADDRESS(float, delta)[flat] : 0;
      EACH_ROW(i)
      flow_back(&head, row, tile.first_row + own_row(i), logarithm, delta, &products[i][j], &gradients[i][j]);
    }
    add_weighted(&value_sums[0][0], &stage, products, diff_result_vectors);
    add_weighted(&key_sums[0][0], &stage, gradients, query_vectors);
  }
  group_barrier();

  EACH_ROW(i) {
    const Position at = {{tile.sequence, key_head, tile.first_row + own_row(i)}};
    if (at.d[2] >= head.key_span.extent) continue;
    STORE_VECTOR(DIFF_KEYS_T, diff_keys, at, key_sums[i], HEAD_SIZE)
    STORE_VECTOR(DIFF_VALUES_T, diff_values, at, value_sums[i], VALUE_SIZE)
  }
}

#endif
