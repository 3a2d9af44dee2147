// Brings the scales and zero points of a team's steps into its stages, from tables of any type and layout.
//
// cp.async moves no less than a word, so a lane copies the aligned word around each of its entries. When that has
// arrived, the same lane replaces it by the form that the products need: an f32 scale, or a packed Offset.
#pragma once
#include "gpu/cuda/streaming_matmul/tables.cuh"

// A lane serves one column of one unit. If the warp has one unit, its two halves take the groups in turn.
constexpr int GROUPS_AT_ONCE = 2 / WARP_UNITS;

// A stage has a word for each entry: first those of the scales, and then those of the zero points.
constexpr int WARP_TABLE_BYTES = GROUPS * WARP_UNITS * TILE_COLUMNS * 4;
constexpr int ZERO_POINTS_START = TABLES_START + HAS_SCALES * TEAM_WARPS * WARP_TABLE_BYTES;
static_assert(ZERO_POINTS_START + HAS_ZERO_POINTS * TEAM_WARPS * WARP_TABLE_BYTES <= STAGE_BYTES);

// Returns the offset of an entry among those of a warp.
FUNC u32 table_entry(u32 group, u32 unit, u32 column) {
  return ((group * WARP_UNITS + unit) * TILE_COLUMNS + column) * 4;
}

template <class Table, bool IS_SCALES>
struct TableStream {
  static constexpr int START = IS_SCALES ? TABLES_START : ZERO_POINTS_START;
  static constexpr int LANE_ENTRIES = (GROUPS + GROUPS_AT_ONCE - 1) / GROUPS_AT_ONCE;
  static constexpr int GROUP_K = STEP_K / GROUPS;

  const u8* first_word;  // This aligned word has the entry of the lane's column for k = 0.
  u32 first_bit;         // That entry starts here in it.
  u32 own_slot;          // This is the place of the lane's first entry in a stage.
  int own_k;             // That entry starts here in its step.
  int end_k;             // It is 0 if the lane has no column.
  bool takes_part;

  FUNC TableStream(const Sizes sizes, const u8* const (&tables)[2], const Place& at) {
    const u32 unit = at.lane / TILE_COLUMNS % WARP_UNITS;
    const u32 group = at.lane / TILE_COLUMNS / WARP_UNITS;
    const int column = at.warp_column + at.lane % (WARP_TILES * TILE_COLUMNS);
    const u8* table = unit < WARP_TILES ? tables[0] : tables[1];
    const u32 misalignment = (u64)table % 4;
    const u32 index = Table::start_of_batch(sizes, at.batch) + Table::column_offset(sizes, column);
    const u32 bit = 8 * misalignment + index * Table::BITS;
    first_word = pinned(table - misalignment + bit / 32 * 4);
    first_bit = Table::BITS == 32 ? 0 : pinned(bit % 32);
    own_slot = pinned(at.member * WARP_TABLE_BYTES + table_entry(group, unit, at.lane % TILE_COLUMNS));
    own_k = GROUPS > 1 ? group * GROUP_K : 0;
    takes_part = group < GROUPS;
    end_k = pinned<int>(takes_part && column < sizes.columns ? sizes.size_k : 0);
  }

  struct Entry {
    u32 slot;        // This is its offset in a stage.
    const u8* word;  // This aligned word holds it.
    u32 bit;         // It starts here in the word.
    bool exists;
  };

  // Returns the lane's entry i of the step that starts at k. Where the table's rows are WHOLE_WORDS apart, all entries
  // of a column start at the same bit.
  FUNC Entry entry_of(const Sizes sizes, int k, int i) const {
    const int group_k = k + own_k + i * GROUPS_AT_ONCE * GROUP_K;
    const u32 row = quotient(group_k, Table::group_k(sizes));
    const u32 bit = first_bit + (Table::WHOLE_WORDS ? 0 : row * Table::row_bits(sizes));
    const u32 words = Table::WHOLE_WORDS ? row * (Table::row_bits(sizes) / 32) : bit / 32;
    return {START + own_slot + table_entry(i * GROUPS_AT_ONCE, 0, 0), first_word + u64{words} * 4,
            Table::WHOLE_WORDS ? bit : bit % 32, group_k < end_k};
  }

  FUNC void load_step(const Sizes sizes, u32 stage, int k) const {
    UNROLL
    for (int i = 0; i < LANE_ENTRIES; ++i) {
      const Entry entry = entry_of(sizes, k, i);
      // The table may end with this entry, so the copy stops there.
      copy_part_of_word_async(stage + entry.slot, entry.word, (entry.bit + Table::BITS + 7) / 8, entry.exists);
      // K may end within a step. The products of the other groups are 0, and no stray NaN may multiply them.
      if (GROUPS > 1 && !entry.exists) store_shared_u32(stage + entry.slot, 0);
    }
  }

  FUNC void prefetch(const Sizes sizes, int k) const {
    UNROLL
    for (int i = 0; i < LANE_ENTRIES; ++i) {
      const Entry entry = entry_of(sizes, k, i);
      if (entry.exists) prefetch_to_l2(entry.word);
    }
  }

  // The lane must have waited for its copies. The rest of the warp may read the results after a barrier.
  FUNC void decode_step(const Sizes sizes, u32 stage, int k) const {
    if ((IS_SCALES && Table::BITS == 32) || !takes_part) return;
    UNROLL
    for (int i = 0; i < LANE_ENTRIES; ++i) {
      const Entry entry = entry_of(sizes, k, i);
      float value;
      Table::unpack(&value, {{load_shared_word(stage + entry.slot) >> entry.bit}}, 1);
      store_shared_u32(stage + entry.slot, IS_SCALES ? bits_of(value) : Offset::packed(value));
    }
  }
};

template <bool IS_SCALES>
struct TableStream<NoTable, IS_SCALES> {
  FUNC TableStream(const Sizes, const u8* const (&)[2], const Place&) {}
  FUNC void load_step(const Sizes, u32, int) const {}
  FUNC void prefetch(const Sizes, int) const {}
  FUNC void decode_step(const Sizes, u32, int) const {}
};

struct TableStreams {
  TableStream<Scales, true> scales;
  TableStream<ZeroPoints, false> zero_points;
  u32 first_read;  // This is the offset of the first entry that the lane multiplies by.

  FUNC TableStreams(const Sizes sizes, const TableAddresses& tables, const Place& at)
      : scales(sizes, tables.scales, at),
        zero_points(sizes, tables.zero_points, at),
        first_read(pinned(at.member * WARP_TABLE_BYTES + table_entry(0, 0, at.lane / 4 * 2))) {}

  FUNC void load_step(const Sizes sizes, u32 stage, int k) const {
    scales.load_step(sizes, stage, k);
    zero_points.load_step(sizes, stage, k);
  }
  FUNC void prefetch(const Sizes sizes, int k) const {
    scales.prefetch(sizes, k);
    zero_points.prefetch(sizes, k);
  }
  FUNC void decode_step(const Sizes sizes, u32 stage, int k) const {
    scales.decode_step(sizes, stage, k);
    zero_points.decode_step(sizes, stage, k);
  }

  // These two read the entries of the lane's two columns.
  FUNC void read_scales(float (&values)[2], u32 stage, int group, int unit) const {
    u32 words[2];
    load_shared_words<2>(words, stage + TABLES_START + first_read + table_entry(group, unit, 0));
    values[0] = float_from_bits(words[0]), values[1] = float_from_bits(words[1]);
  }
  FUNC void read_offsets(Offset (&offsets)[2], u32 stage, u32 group, int unit) const {
    u32 words[2];
    load_shared_words<2>(words, stage + ZERO_POINTS_START + first_read + table_entry(group, unit, 0));
    offsets[0] = Offset::unpacked(words[0]), offsets[1] = Offset::unpacked(words[1]);
  }
};
