// Gives a group of a forward kernel its tile of rows and its keys. forward_launch.hpp launches those kernels.
#pragma once

#include "gpu/common/sdpa/scores.h"

typedef struct {
  index_t first_row;
  index_t split;  // If IS_SPLIT, several groups share the keys of the tile, and this one has this number among them.
  Range keys;
} Work;

// Enters the head of this group's tile. The keys are split at multiples of `columns`.
FUNC Work enter_tile(Head* h, const int rows, const int columns) {
  uindex_t number = group_id();
  const index_t split = IS_SPLIT ? take_digit(&number, h->sizes.splits) : 0;
  const index_t key_head = take_digit(&number, h->sizes.key_heads);
  // Under a causal mask the last tiles are the longest, so they start first.
  const Tile tile = tile_at(h->query_side, h->sizes.tiles - 1 - number, h->sizes.group.value, rows);
  enter_head(h, tile.sequence, key_head);

  Work work = {tile.first_row, split, keys_of_rows(h, tile.first_row, rows)};
  if (IS_SPLIT) {
    const index_t blocks = (max(work.keys.end - work.keys.begin, (index_t)0) + columns - 1) / columns;
    const index_t each = quotient(blocks + h->sizes.splits.value - 1, h->sizes.splits) * columns;
    work.keys.begin += split * each;
    work.keys.end = min(work.keys.begin + each, work.keys.end);
  }
  return work;
}

// Returns where this group leaves the row's VALUE_SIZE channels and its log-sum-exp for sdpa_join.cl.
FUNC GLOBAL float* part_of(const Head* h, Work work, GLOBAL float* parts, Position at) {
  const Sizes sizes = h->sizes;
  return parts + (flat_offset(at) * (s64)sizes.splits.value + work.split) * (VALUE_SIZE + 1);
}
