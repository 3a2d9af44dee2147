// Finds the queries and keys of one key head of one sequence, and turns their dot products into scores.
// The rows of a head count through the queries, and within each query through the heads of the group.
#pragma once

#include "common/formulas/sequences.h"

#define ATTENTION_PARAMETERS                                                                             \
  const Sizes sizes, BUFFER(queries), BUFFER(keys), BUFFER(values), BUFFER(mask), BUFFER(query_lengths), \
      BUFFER(key_lengths), BUFFER(query_offsets), BUFFER(key_offsets), BUFFER(page_table), float scale, float soft_cap

#define TABLE_IF(present, name) ((present) ? (GLOBAL const s32*)ADDRESS(s32, name) : (GLOBAL const s32*)0)

typedef struct {
  Sizes sizes;
  Side query_side, key_side;
  Band band;
  GLOBAL const void* mask;
  GLOBAL const s32* page_table;
  float scale, soft_cap;
  // enter_head sets these.
  index_t sequence, key_head;
  Span query_span, key_span;
} Head;

#define HEAD_FROM_PARAMETERS                                                                                           \
  {                                                                                                                    \
    sizes,                                                                                                             \
        {TABLE_IF(HAS_QUERY_OFFSETS, query_offsets), TABLE_IF(HAS_QUERY_LENGTHS, query_lengths), sizes.query_capacity, \
         sizes.sequences},                                                                                             \
        {TABLE_IF(HAS_KEY_OFFSETS, key_offsets), TABLE_IF(HAS_KEY_LENGTHS, key_lengths), sizes.key_capacity,           \
         sizes.sequences},                                                                                             \
        {sizes.left, sizes.right, sizes.is_from_bottom_right}, ADDRESS(u8, mask), ADDRESS(s32, page_table), scale,     \
        soft_cap                                                                                                       \
  }

FUNC void enter_head(Head* h, index_t sequence, index_t key_head) {
  h->sequence = sequence;
  h->key_head = key_head;
  h->query_span = span_of(h->query_side, sequence);
  h->key_span = span_of(h->key_side, sequence);
}

FUNC index_t query_of(const Head* h, index_t row) { return quotient(row, h->sizes.group); }
FUNC bool has_query(const Head* h, index_t row) { return query_of(h, row) < h->query_span.length; }
FUNC bool owns_row(const Head* h, index_t row) { return query_of(h, row) < h->query_span.extent; }

// Returns the row's place in the tensors that have the queries' tokens.
FUNC Position row_position(const Head* h, index_t row) {
  const index_t query = query_of(h, row);
  const index_t head = (h->key_head - query) * (index_t)h->sizes.group.value + row;
  const Position at = {{h->query_span.batch, head, h->query_span.first + query}};
  return at;
}

// Returns the key's place in the tensors that have the keys' tokens. Its batch is -1 if there is no such key.
FUNC Position key_position(const Head* h, index_t key) {
  Position at = {{key < h->key_span.length ? h->key_span.batch : -1, h->key_head, h->key_span.first + key}};
#if HAS_PAGES
  if (at.d[0] < 0) return at;
  uindex_t entry = key;
  at.d[2] = take_digit(&entry, h->sizes.page_size);
  const s32 page = h->page_table[h->sequence * h->sizes.pages_per_sequence + entry];
  at.d[0] = page >= 0 && page < h->sizes.pages ? page : -1;
#endif
  return at;
}

FUNC Range keys_of_rows(const Head* h, index_t first_row, index_t rows) {
  return keys_seen(h->band, h->query_span, h->key_span, query_of(h, first_row), query_of(h, first_row + rows - 1));
}

typedef struct {
  float value;  // It is -infinity if the row does not see the key.
  float slope;  // This is the derivative of the value by the dot product.
} Score;

FUNC Score score_of(const Head* h, float product, index_t row, index_t key) {
  Score score = {product * h->scale, h->scale};
  if (HAS_SOFT_CAP) {
    const float bounded = tanh(score.value / h->soft_cap);
    score.value = h->soft_cap * bounded;
    score.slope *= (1 - bounded) * (1 + bounded);
  }
  const Range seen = keys_of_rows(h, row, 1);
  if (key < seen.begin || key >= seen.end) {
    score.value = -INFINITY;
    return score;
  }
#ifdef MASK_T
  const Sizes sizes = h->sizes;
  const float mask = WIDEN(MASK_T, ((GLOBAL const MASK_T*)h->mask)[mask_offset(moved(row_position(h, row), 3, key))]);
  score.value = MASK_IS_ADDED ? score.value + mask : mask != 0 ? score.value : -INFINITY;
#endif
  return score;
}
