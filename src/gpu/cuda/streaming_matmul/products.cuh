// Multiplies one stage. The weights are the operand of mma that has 16 rows, and src is the one that has 8 columns.
//
// Row r of the weights' operand is column 2 * r of the tile, and row r + 8 is column 2 * r + 1. So a lane has two
// neighbouring columns. Along K it has one word of each chunk, whatever mma's own order is: a sum does not depend on
// the order of K, as long as src follows the same one.
#pragma once
#include "gpu/cuda/ptx/mma.cuh"
#include "gpu/cuda/streaming_matmul/tables.cuh"
#if DENSE_TABLES
#include "gpu/cuda/streaming_matmul/dense_tables.cuh"
#else
#include "gpu/cuda/streaming_matmul/scattered_tables.cuh"
#endif

constexpr int STEP_PAIRS = STEP_K / 8;  // A lane has this many pairs of each column and row. An mma takes two.
constexpr int GROUP_PAIRS = STEP_PAIRS / GROUPS;
// A chunk of 4-bit weights may hold two groups of 16, whose words then go to different lanes. It is multiplied once for
// each group, while the lanes of the other take src for 0.
constexpr bool GROUPS_SHARE_CHUNKS = GROUP_PAIRS < PAIRS_PER_WORD;
constexpr int GROUPS_IN_SPAN = GROUPS_SHARE_CHUNKS ? 2 : 1;
constexpr int SPAN_PAIRS = GROUPS_IN_SPAN * GROUP_PAIRS;
FUNC u32 group_in_span(u32 lane) { return GROUPS_SHARE_CHUNKS ? lane % 4 / 2 : 0; }

// These are the places in a stage at which a lane starts to read.
struct ReadOffsets {
  u32 weights, src;

  FUNC explicit ReadOffsets(const Place& at) {
    const u32 lane = at.lane;
    weights = pinned(at.first_unit() + weights_chunk(lane % 8 * 2 + lane / 8 % 2, lane / 16));
    // ldmatrix gives the values that face 16-bit weights. Otherwise the lane reads those that face its word.
    const u32 row = ROWS == 1 ? 0 : WEIGHT_BITS == 16 ? lane % 8 : lane / 4;
    const u32 byte = WEIGHT_BITS == 16 ? lane / 8 * CHUNK_BYTES : lane % 4 * PAIRS_PER_WORD * 4;
    src = pinned(SRC_START + src_chunk(row, byte / CHUNK_BYTES) + byte % CHUNK_BYTES);
  }
};

// These are a lane's values from eight rows of src, in the order of the weights' pairs.
struct Activations {
  static constexpr int PAIRS_AT_ONCE = WEIGHT_BITS == 8 ? 2 : 4;
  u32 pairs[STEP_PAIRS];

  FUNC explicit Activations(u32 first) {
    UNROLL
    for (int n = 0; n < STEP_PAIRS; n += PAIRS_AT_ONCE) {
      const u32 from = swizzled_sum(first, src_chunk(0, n));
      u32 words[4];
      WEIGHT_BITS == 16 ? load_matrices(words, from) : load_shared_words<PAIRS_AT_ONCE>(words, from);
      UNROLL
      for (int i = 0; i < PAIRS_AT_ONCE; ++i) pairs[n + i] = pair_from(words, i);
    }
  }

  // Picks the values that face pair i of a word of weights.
  FUNC static u32 pair_from(const u32* words, int i) {
    return WEIGHT_BITS == 4 ? __byte_perm(words[i / 2], words[i / 2 + 2], i % 2 == 0 ? 0x5410 : 0x7632) : words[i];
  }
};

// These are a lane's weights and scales from one unit. The last index is that of its two columns.
struct Unit {
  u32 pairs[STEP_PAIRS][2];
  float scales[GROUPS][2];

  FUNC void read(u32 stage, int unit, const ReadOffsets& own, const TableStreams& tables, u32 lane) {
    UNROLL
    for (int group = 0; group < HAS_SCALES * GROUPS; ++group) tables.read_scales(scales[group], stage, group, unit);
    Offset offsets[GROUPS / GROUPS_IN_SPAN][2];
    UNROLL
    for (int span = 0; span < GROUPS / GROUPS_IN_SPAN; ++span) {
      offsets[span][0] = offsets[span][1] = Offset::unpacked(Offset::packed(0));
      if (HAS_ZERO_POINTS) tables.read_offsets(offsets[span], stage, span * GROUPS_IN_SPAN + group_in_span(lane), unit);
    }
    UNROLL
    for (int chunk = 0; chunk < COLUMN_CHUNKS; chunk += 2) {
      u32 words[4];  // They are from the even and the odd column of one chunk, and then of the next.
      load_matrices(words, swizzled_sum(stage + own.weights, weights_chunk(0, chunk)) + unit * UNIT_BYTES);
      UNROLL
      for (int w = 0; w < 4; ++w) {
        const int first = (chunk + w / 2) * PAIRS_PER_WORD;
        const Offset offset = offsets[first / SPAN_PAIRS][w % 2];
        UNROLL
        for (int i = 0; i < PAIRS_PER_WORD; ++i)
          pairs[first + i][w % 2] = JOIN(expand_, WEIGHTS_T)(words[w], i, offset);
      }
    }
  }

  // sums[2 * c + r] is for the lane's column c, and for row 2 * (lane % 4) + r. The tensor cores truncate, so they only
  // add the products of one group.
  FUNC void multiply(float (&sums)[4], const Activations& x, u32 lane) const {
    UNROLL
    for (int group = 0; group < GROUPS; ++group) {
      const int first = group / GROUPS_IN_SPAN * SPAN_PAIRS;
      const bool is_own = group % GROUPS_IN_SPAN == group_in_span(lane);
      float dots[4] = {};
      UNROLL
      for (int n = first; n < first + SPAN_PAIRS; n += 2) {
        mma(dots, {pairs[n][0], pairs[n][1], pairs[n + 1][0], pairs[n + 1][1]}, is_own ? x.pairs[n] : 0,
            is_own ? x.pairs[n + 1] : 0);
      }
      UNROLL
      for (int i = 0; i < 4; ++i) sums[i] += HAS_SCALES ? scales[group][i / 2] * dots[i] : dots[i];
    }
  }
};

using Sums = float[WARP_UNITS][ROW_TILES][4];

FUNC void multiply_stage(Sums& sums, u32 stage, const ReadOffsets& own, const TableStreams& tables, u32 lane) {
  Unit units[WARP_UNITS];
  UNROLL
  for (int unit = 0; unit < WARP_UNITS; ++unit) units[unit].read(stage, unit, own, tables, lane);
  UNROLL
  for (int row_tile = 0; row_tile < ROW_TILES; ++row_tile) {
    const Activations x(stage + own.src + 8 * row_tile * SRC_ROW_BYTES);
    UNROLL
    for (int unit = 0; unit < WARP_UNITS; ++unit) units[unit].multiply(sums[unit][row_tile], x, lane);
  }
}
