// The order of a pass's tiles, and the blocks of columns that each one walks through.
#pragma once
#include "gpu/cuda/sdpa_backward/pass.cuh"

// Tiles of queries end at a multiple of this many rows.
constexpr int ROW_GRANULE = 64;

struct RowTile {
  int row;    // Tiles of queries are counted from the end, so that the partial one is short. It starts below 0.
  int head;   // With HAS_PARTS this counts through the heads, and within each through its parts.
  int batch;  // It is the sequence.
};

FUNC int row_capacity(const Sizes& sizes) { return ROWS_ARE_KEYS ? sizes.keys : sizes.queries; }
FUNC int head_of(const Sizes& sizes, const RowTile& tile) {
  return HAS_PARTS ? quotient(tile.head, sizes.parts) : tile.head;
}
FUNC int part_of(const Sizes& sizes, const RowTile& tile) {
  return HAS_PARTS ? tile.head - head_of(sizes, tile) * sizes.parts.value : 0;
}

// The heads run in sections whose B fits the L2 cache. Within a section, the tiles that a causal mask leaves longest
// come first. A pass over the keys starts at the last head, which the pass before it has left in the cache.
FUNC RowTile find_tile(const Sizes& sizes, u32 index) {
  const u32 first_head = quotient(index, sizes.section_tiles) * sizes.section_heads;
  const u32 heads_here = min(u32(sizes.section_heads), sizes.all_heads - first_head);
  const u32 in_section = index - first_head * sizes.tiles_per_head;
  const u32 rank = in_section / heads_here;
  const u32 nth_head = first_head + in_section - rank * heads_here;
  u32 batch = ROWS_ARE_KEYS ? sizes.all_heads - 1 - nth_head : nth_head;
  const int head = take_digit(&batch, sizes.tile_heads);
  const u32 end = (u32(sizes.queries) + ROW_GRANULE - 1) / ROW_GRANULE * ROW_GRANULE;
  return {int(ROWS_ARE_KEYS ? rank * TILE_ROWS : end - (rank + 1) * TILE_ROWS), head, int(batch)};
}

// A Sequence knows which columns its rows see.
struct Sequence {
  Band band;
  Span queries, keys;

  // A null table stands for sequences that fill their tensors.
  FUNC Sequence(const Sizes& sizes, int batch, const s32* query_lengths = nullptr, const s32* key_lengths = nullptr)
      : band{sizes.left, sizes.right, sizes.is_from_bottom_right},
        queries{batch, 0, sizes.queries, query_lengths ? within(query_lengths[batch], sizes.queries) : sizes.queries},
        keys{batch, 0, sizes.keys, key_lengths ? within(key_lengths[batch], sizes.keys) : sizes.keys} {}

  FUNC int rows() const { return ROWS_ARE_KEYS ? keys.length : queries.length; }
  FUNC int columns() const { return ROWS_ARE_KEYS ? queries.length : keys.length; }
  FUNC bool has_row(int row) const { return u32(row) < u32(rows()); }

  // Returns the columns that any of `count` rows sees.
  FUNC Range seen_by(int row, int count) const {
    return ROWS_ARE_KEYS ? queries_seeing(band, queries, keys, row, row + count - 1)
                         : keys_seen(band, queries, keys, max(row, 0), row + count - 1);
  }
};

struct Block {
  int column, head;
};

// A tile of queries walks up the keys. A tile of keys walks down the queries, and at each place through the heads of
// its group. So in both the blocks on a causal mask's diagonal come last. Parts take the blocks in turn.
struct Walk {
  int origin;  // The first block starts at this many times BLOCK_COLUMNS.
  int first_head;
  int part;

  // `seen` is what the tile's rows see.
  FUNC Walk(const Sizes& sizes, const RowTile& tile, Range seen)
      : origin(u32(ROWS_ARE_KEYS ? max(seen.end - 1, 0) : seen.begin) / BLOCK_COLUMNS),
        first_head(ROWS_ARE_KEYS ? head_of(sizes, tile) * sizes.group.value : quotient(tile.head, sizes.group)),
        part(part_of(sizes, tile)) {}

  // Returns how many blocks it takes to pass the columns `seen`, which are those of the tile or of some of its rows.
  FUNC int blocks_for(const Sizes& sizes, Range seen) const {
    if (seen.begin >= seen.end) return 0;
    if (!ROWS_ARE_KEYS) return u32(seen.end - 1) / BLOCK_COLUMNS + 1 - origin;
    const u32 all = (origin + 1 - u32(seen.begin) / BLOCK_COLUMNS) * sizes.group.value;
    return HAS_PARTS ? quotient(all + sizes.parts.value - 1 - part, sizes.parts) : all;
  }

  FUNC Block block(const Sizes& sizes, int index) const {
    if (!ROWS_ARE_KEYS) return {(origin + index) * BLOCK_COLUMNS, first_head};
    u32 place = HAS_PARTS ? index * sizes.parts.value + part : index;
    const int in_group = take_digit(&place, sizes.group);
    return {(origin - int(place)) * BLOCK_COLUMNS, first_head + in_group};
  }
};
