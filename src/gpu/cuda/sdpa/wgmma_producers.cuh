// The schedule of sdpa_wgmma.cu, and the two threads that load its tiles. They are two so that neither waits for the
// other's buffers.
#pragma once
#include "gpu/cuda/sdpa/wgmma_layout.cuh"

struct Tile {
  int row, head, batch;
  int blocks;  // This counts blocks of keys. It is 0 after the last tile.
};

// Returns the first key of the tile that starts at this row.
FUNC int first_key_of(const Sizes& sizes, int row) {
  return HAS_WINDOW ? min(max(max(row, 0) + sizes.reach - sizes.window, 0), sizes.keys - 1) : 0;
}

// Counts the keys from `first_key` on that the rows before `end_row` need. It gives at least one, so that rows that see
// none still get their zeros.
FUNC int keys_needed(const Sizes& sizes, int first_key, int end_row) {
  if (!IS_CAUSAL) return sizes.keys;
  return max(1, min(min(end_row, sizes.queries) - 1 + sizes.reach, sizes.keys) - first_key);
}

FUNC int blocks_of(int keys) { return u32(keys + BLOCK_KEYS - 1) / BLOCK_KEYS; }

// The heads run in sections whose keys and values fit the L2 cache, and within a section the longest tiles run first.
// Odd rounds deal the tiles out backwards, which evens out causal lengths. Tiles are counted from the last row, so the
// partial one is the shortest, and starts below row 0. wgmma_tiling.cpp plays this schedule to choose the section.
FUNC Tile find_tile(const Sizes& sizes, u32 round) {
  u32 number = round * gridDim.x + (IS_CAUSAL && round % 2 != 0 ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
  if (number >= sizes.tiles) return {};
  const u32 in_section = take_digit(&number, sizes.section_tiles);
  const u32 first_head = number * sizes.section_heads;
  const u32 section_heads = min((u32)sizes.section_heads, sizes.all_heads - first_head);
  u32 batch = first_head + in_section % section_heads;
  const int head = take_digit(&batch, sizes.heads);
  const int end_row = (sizes.queries + 63) / 64 * 64 - in_section / section_heads * TILE_ROWS;
  const int row = end_row - TILE_ROWS;
  return {row, head, (int)batch, blocks_of(keys_needed(sizes, first_key_of(sizes, row), end_row))};
}

FUNC u32 tile_slot(u32 round) { return shared_at(TILES_AT + round % TILE_SLOTS * 16); }

FUNC void publish_tile(u32 round, Tile tile) {
  store_shared_chunk(tile_slot(round), {(u32)tile.row, (u32)tile.head, (u32)tile.batch, (u32)tile.blocks});
}

FUNC Tile published_tile(u32 round) {
  const float4 x = load_shared_four(tile_slot(round));
  return {__float_as_int(x.x), __float_as_int(x.y), __float_as_int(x.z), __float_as_int(x.w)};
}

// This thread also tells the consumers their tiles. They touch global memory only after that, so its wait for the
// previous kernel serves them too.
FUNC void load_queries(const Sizes& sizes, const Maps& maps) {
  QueryRing ring;
  for (u32 round = 0;; ++round) {
    const Tile tile = find_tile(sizes, round);
    if (round == 0) await_previous_kernel();
    ring.wait_until_empty();
    publish_tile(round, tile);
    if (tile.blocks == 0) return ring.full().arrive();
    ring.fill(maps.queries, tile.row, tile.head, tile.batch);
  }
}

FUNC void load_keys_and_values(const Sizes& sizes, const Maps& maps) {
  KeyRing key_ring;
  ValueRing value_ring;
  for (u32 round = 0;; ++round) {
    const Tile tile = find_tile(sizes, round);
    if (tile.blocks == 0) return;
    const int key_head = quotient(tile.head, sizes.group);
    const int first_key = first_key_of(sizes, tile.row);
    if (round == 0) await_previous_kernel();
    NO_UNROLL
    for (int key = first_key; key < first_key + tile.blocks * BLOCK_KEYS; key += BLOCK_KEYS) {
      key_ring.wait_until_empty();
      key_ring.fill(maps.keys, key, key_head, tile.batch);
      value_ring.wait_until_empty();
      value_ring.fill(maps.values, key, key_head, tile.batch);
    }
  }
}
