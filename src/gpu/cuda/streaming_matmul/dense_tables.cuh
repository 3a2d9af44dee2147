// Brings the scales and zero points of a team's steps into its stages, from tables that have an entry for each column,
// side by side, in aligned rows of whole pieces. One cp.async of the warp copies both tables as they are stored, and a
// lane converts the entries that it reads.
#pragma once
#include "gpu/cuda/streaming_matmul/tables.cuh"

constexpr int PIECE_BYTES = 8;  // A lane copies this much.

// For each group, a stage has the scales of the warp's units, and then their zero points.
constexpr int UNIT_SCALE_BYTES = TILE_COLUMNS * Scales::BITS / 8;
constexpr int UNIT_ZERO_POINT_BYTES = TILE_COLUMNS * ZeroPoints::BITS / 8;
constexpr int SCALE_PIECES = WARP_UNITS * UNIT_SCALE_BYTES / PIECE_BYTES;
constexpr int GROUP_PIECES = SCALE_PIECES + WARP_UNITS * UNIT_ZERO_POINT_BYTES / PIECE_BYTES;

// The warp copies the entries of this many groups at once. The lanes that are left over write zeros, which takes fewer
// instructions than leaving them out.
constexpr int groups_at_once(int groups) { return groups * GROUP_PIECES <= 32 ? groups : groups_at_once(groups / 2); }
constexpr int GROUPS_AT_ONCE = groups_at_once(GROUPS);
constexpr int GROUP_LANES = 32 / GROUPS_AT_ONCE;
constexpr int GROUP_BYTES = GROUP_LANES * PIECE_BYTES;
static_assert(TABLES_START + TEAM_WARPS * GROUPS * GROUP_BYTES <= STAGE_BYTES);

// Loads two neighbouring entries.
template <int BITS>
FUNC Pack load_two_entries(u32 from) {
  Pack pack = {};
  if constexpr (BITS == 32) load_shared_words<2>(pack.word, from);
  if constexpr (BITS == 16) pack.word[0] = load_shared_word(from);
  if constexpr (BITS == 8) pack.word[0] = load_shared_half(from);
  if constexpr (BITS == 4) pack.word[0] = load_shared_byte(from);
  return pack;
}

struct TableStreams {
  static constexpr int GROUP_K = STEP_K / GROUPS;

  const u8* first_piece;  // This is the lane's piece of its table's first row.
  u32 row_bytes;
  Divisor group_k;
  u32 own_slot;                       // This is the place of the lane's first piece in a stage.
  int own_k;                          // The group of that piece starts here in its step.
  int end_k;                          // It is 0 if the lane has no piece, or if that lies past the last column.
  u32 first_scale, first_zero_point;  // The lane starts to read at these offsets in a stage.

  template <class Table>
  FUNC void take_piece(const Sizes sizes, const u8* const (&tables)[2], u32 piece, const Place& at) {
    const u32 own_column = piece * (8 * PIECE_BYTES / Table::BITS);
    const int column = at.warp_column + own_column % (WARP_TILES * TILE_COLUMNS);
    const u32 index = Table::start_of_batch(sizes, at.batch) + column;
    const bool is_second = ACCUMULATOR_SETS == 2 && own_column >= TILE_COLUMNS;
    first_piece = (is_second ? tables[1] : tables[0]) + index * Table::BITS / 8;
    row_bytes = Table::row_bits(sizes) / 8;
    group_k = Table::group_k(sizes);
    end_k = own_column < WARP_UNITS * TILE_COLUMNS && column < sizes.columns ? sizes.size_k : 0;
  }

  FUNC TableStreams(const Sizes sizes, const TableAddresses& tables, const Place& at) {
    const u32 piece = at.lane % GROUP_LANES;
    const u32 warp_start = TABLES_START + at.member * GROUPS * GROUP_BYTES;
    own_k = at.lane / GROUP_LANES * GROUP_K;
    own_slot = pinned(warp_start + at.lane * PIECE_BYTES);
#if HAS_SCALES
    take_piece<Scales>(sizes, tables.scales, piece, at);
#endif
#if HAS_ZERO_POINTS
    if (piece >= SCALE_PIECES) take_piece<ZeroPoints>(sizes, tables.zero_points, piece - SCALE_PIECES, at);
#endif
    first_piece = pinned(first_piece);
    row_bytes = pinned(row_bytes);
    group_k = {0, pinned(group_k.multiplier), pinned(group_k.shift)};
    end_k = pinned(end_k);

    first_scale = pinned(warp_start + at.lane / 4 * 2 * Scales::BITS / 8);
    first_zero_point = pinned(warp_start + SCALE_PIECES * PIECE_BYTES + at.lane / 4 * 2 * ZeroPoints::BITS / 8);
  }

  FUNC const u8* piece_for(int k) const { return first_piece + u64{quotient(k, group_k)} * row_bytes; }

  // K may end within a step. The products of the other groups are 0, and their entries become 0, so that no stray NaN
  // multiplies them.
  FUNC void load_step(const Sizes, u32 stage, int k) const {
    UNROLL
    for (int group = 0; group < GROUPS; group += GROUPS_AT_ONCE) {
      const int first_k = k + own_k + group * GROUP_K;
      copy_async<PIECE_BYTES>(stage + own_slot + group * GROUP_BYTES, piece_for(first_k), first_k < end_k);
    }
  }

  FUNC void prefetch(const Sizes, int k) const {
    UNROLL
    for (int group = 0; group < GROUPS; group += GROUPS_AT_ONCE) {
      const int first_k = k + own_k + group * GROUP_K;
      if (first_k < end_k) prefetch_to_l2(piece_for(first_k));
    }
  }

  FUNC void decode_step(const Sizes, u32, int) const {}

  // These two read the entries of the lane's two columns.
  FUNC void read_scales(float (&values)[2], u32 stage, int group, int unit) const {
#if HAS_SCALES
    const u32 from = stage + first_scale + group * GROUP_BYTES + unit * UNIT_SCALE_BYTES;
    Scales::unpack(values, load_two_entries<Scales::BITS>(from), 2);
#endif
  }
  FUNC void read_offsets(Offset (&offsets)[2], u32 stage, u32 group, int unit) const {
#if HAS_ZERO_POINTS
    const u32 from = stage + first_zero_point + group * GROUP_BYTES + unit * UNIT_ZERO_POINT_BYTES;
    const Pack entries = load_two_entries<ZeroPoints::BITS>(from);
    float values[2];
    ZeroPoints::unpack(values, entries, 2);
    UNROLL
    for (int i = 0; i < 2; ++i) {
      offsets[i] = FAR_ZERO_POINTS ? Offset::unpacked(Offset::packed(values[i]))
                                   : Offset::of_code<ZeroPoints::BITS, ZERO_POINTS_SIGN_BIAS>(entries.word[0], i);
    }
#endif
  }
};
