// Brings the scales and zero points of a team's steps into its stages, from tables of any type and layout.
//
// cp.async moves no less than a word, so a lane copies the aligned word around each of its entries. When that has
// arrived, the same lane replaces it by the form that the products need: an f32 scale, or a packed Offset.
#pragma once
#include "gpu/cuda/streaming_matmul/expansion.cuh"

// A lane serves one column of one unit. If the warp has one unit, its two halves take the groups in turn.
constexpr int GROUPS_AT_ONCE = 2 / WARP_UNITS;

// A Table is one of the structs below.
template <class Table>
struct TableStream {
  static constexpr int LANE_ENTRIES = (GROUPS + GROUPS_AT_ONCE - 1) / GROUPS_AT_ONCE;
  static constexpr int GROUP_K = STEP_K / GROUPS;

  const u8* first_word;  // This aligned word has the entry of the lane's column for k = 0.
  u32 first_bit;         // That entry starts here in it.
  u32 own_slot;          // This is the place of the lane's first entry in a stage.
  int own_k;             // That entry starts here in its step.
  int end_k;             // It is 0 if the lane has no column.
  bool takes_part;

  FUNC TableStream(const Sizes sizes, const void* first_table, const void* second_table, const Place& at) {
    const u32 unit = at.lane / TILE_COLUMNS % WARP_UNITS;
    const u32 group = at.lane / TILE_COLUMNS / WARP_UNITS;
    const int column = at.warp_column + at.lane % (WARP_TILES * TILE_COLUMNS);
    const u8* table = (const u8*)(unit < WARP_TILES ? first_table : second_table);
    const u32 misalignment = (u64)table % 4;
    const u32 bit = 8 * misalignment + u32(Table::index_of_column(sizes, at.batch, column)) * Table::BITS;
    first_word = pinned(table - misalignment + bit / 32 * 4);
    first_bit = Table::BITS == 32 ? 0 : pinned(bit % 32);
    own_slot = pinned(at.first_table_entry() + table_entry(group, unit, at.lane % TILE_COLUMNS));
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
    const u32 row = Table::row_of(sizes, group_k);
    const u32 bit = first_bit + (Table::WHOLE_WORDS ? 0 : row * Table::row_bits(sizes));
    const u32 words = Table::WHOLE_WORDS ? row * (Table::row_bits(sizes) / 32) : bit / 32;
    return {Table::START + own_slot + table_entry(i * GROUPS_AT_ONCE, 0, 0), first_word + u64{words} * 4,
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
    if (Table::IS_READY || !takes_part) return;
    UNROLL
    for (int i = 0; i < LANE_ENTRIES; ++i) {
      const Entry entry = entry_of(sizes, k, i);
      const Pack bits = {{load_shared_word(stage + entry.slot) >> entry.bit}};
      store_shared_u32(stage + entry.slot, Table::decode(bits));
    }
  }
};

// This stands for the stream of a table that the problem lacks.
struct NoTable {
  FUNC NoTable(const Sizes, const void*, const void*, const Place&) {}
  FUNC void load_step(const Sizes, u32, int) const {}
  FUNC void prefetch(const Sizes, int) const {}
  FUNC void decode_step(const Sizes, u32, int) const {}
};

// An entry serves sizes.name_group_k by sizes.name_group_n weights. A row has those of one group along K.
#define TABLE_GEOMETRY(name)                                                                     \
  FUNC static uindex_t index_of_column(const Sizes sizes, u32 batch, int column) {               \
    return name##_offset(element_at(sizes, batch, 0, 0)) +                                       \
           quotient(column, sizes.name##_group_n) * sizes.name##_stride_n;                       \
  }                                                                                              \
  FUNC static u32 row_of(const Sizes sizes, int k) { return quotient(k, sizes.name##_group_k); } \
  FUNC static u32 row_bits(const Sizes sizes) { return sizes.name##_row_bits; }

#if HAS_SCALES
struct Scales {
  static constexpr int BITS = SCALES_BITS;
  static constexpr int START = SCALES_START;
  static constexpr bool IS_READY = BITS == 32;
  static constexpr bool WHOLE_WORDS = SCALES_WHOLE_WORDS;
  TABLE_GEOMETRY(scales)
  FUNC static u32 decode(Pack bits) {
    float scale;
    UNPACK(SCALES_T, &scale, bits, 1);
    return bits_of(scale);
  }
};
using ScaleStream = TableStream<Scales>;
#else
using ScaleStream = NoTable;
#endif

#if HAS_ZERO_POINTS
struct ZeroPoints {
  static constexpr int BITS = ZERO_POINTS_BITS;
  static constexpr int START = ZERO_POINTS_START;
  static constexpr bool IS_READY = false;
  static constexpr bool WHOLE_WORDS = ZERO_POINTS_WHOLE_WORDS;
  TABLE_GEOMETRY(zero_points)
  FUNC static u32 decode(Pack bits) {
    float zero_point;
    UNPACK(ZERO_POINTS_T, &zero_point, bits, 1);
    return Offset::packed(zero_point);
  }
};
using ZeroPointStream = TableStream<ZeroPoints>;
#else
using ZeroPointStream = NoTable;
#endif
