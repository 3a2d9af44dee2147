// Copies the weights and src of a team's steps into its stages. `k` is where a step starts. Whatever lies past the end
// of a matrix becomes zeros, so a step after the last one reads nothing.
#pragma once
#include "gpu/cuda/streaming_matmul/layout.cuh"

// A column has the weights of one step side by side, and sizes.step_bytes lead to those of the next.
struct WeightStream {
  static constexpr int COLUMNS_AT_ONCE = 32 / COLUMN_CHUNKS;
  static constexpr int CHUNK_K = STEP_K / COLUMN_CHUNKS;

  const u8* next[ACCUMULATOR_SETS];  // This is the lane's first chunk of the next step.
  u32 own_chunk;                     // This is its place in a stage.
  int columns_left;                  // It counts from the lane's first column.
  int end_k;                         // The lane has chunks in the steps that start below this.

  FUNC static int column_bytes(const Sizes sizes) { return PACKED_WEIGHTS ? COLUMN_BYTES : sizes.column_bytes; }

  FUNC static const u8* column_start(const Sizes sizes, const WEIGHTS_T* matrix, const Place& at, int column) {
    const uindex_t offset = weights_offset(element_at(sizes, at.batch, 0, 0));
    return (const u8*)matrix + offset * u64{WEIGHT_BITS} / 8 + s64{column} * column_bytes(sizes) +
           s64{at.team} * sizes.step_bytes;
  }

  FUNC WeightStream(const Sizes sizes, const WEIGHTS_T* const* matrices, const Place& at) {
    const int column = at.warp_column + at.lane / COLUMN_CHUNKS;
    const u32 chunk = at.lane % COLUMN_CHUNKS;
    own_chunk = pinned(at.first_unit() + weights_chunk(at.lane / COLUMN_CHUNKS, chunk));
    columns_left = pinned<int>(sizes.columns - column);
    end_k = pinned<int>(sizes.size_k - int(chunk) * CHUNK_K);
    UNROLL
    for (int m = 0; m < ACCUMULATOR_SETS; ++m)
      next[m] = column_start(sizes, matrices[m], at, column) + chunk * CHUNK_BYTES;
  }

  FUNC void load_step(const Sizes sizes, u32 stage, int k) {
    const int columns = k < end_k ? columns_left : 0;
    UNROLL
    for (int m = 0; m < ACCUMULATOR_SETS; ++m) {
      const u8* from = next[m];
      UNROLL
      for (int column = 0; column < WARP_TILES * TILE_COLUMNS; column += COLUMNS_AT_ONCE) {
        const u32 to = swizzled_sum(stage + own_chunk, weights_chunk(column % TILE_COLUMNS, 0));
        copy_async<CHUNK_BYTES>(to + (m * WARP_TILES + column / TILE_COLUMNS) * UNIT_BYTES, from, column < columns);
        from += s64{COLUMNS_AT_ONCE} * column_bytes(sizes);
      }
      next[m] += s64{TEAMS} * sizes.step_bytes;
    }
  }

  // Asks the L2 cache for a step of the warp's units. `turn` counts the team's steps.
  FUNC static void prefetch(const Sizes sizes, const WEIGHTS_T* const* matrices, int turn, int k, const Place& at) {
    constexpr int LINE_BYTES = 128;
    const u32 unit = at.lane / TILE_COLUMNS;
    const int column = at.warp_column + at.lane % (WARP_TILES * TILE_COLUMNS);
    if (unit >= WARP_UNITS || column >= sizes.columns) return;
    const WEIGHTS_T* matrix = unit < WARP_TILES ? matrices[0] : matrices[1];
    const u8* first = column_start(sizes, matrix, at, column) + s64{turn} * TEAMS * sizes.step_bytes;
    UNROLL
    for (int offset = 0; offset < COLUMN_BYTES; offset += LINE_BYTES) {
      if (k + offset * 8 / WEIGHT_BITS < sizes.size_k) prefetch_to_l2(first + offset);
    }
  }
};

// The warps of a team share the copying of src, as far as their number is a power of two.
struct SrcStream {
  static constexpr int WARPS = TEAM_WARPS >= 8 ? 8 : TEAM_WARPS >= 4 ? 4 : TEAM_WARPS >= 2 ? 2 : 1;
  static constexpr int ROWS_AT_ONCE = ROWS < 32 * WARPS / SRC_ROW_CHUNKS ? ROWS : 32 * WARPS / SRC_ROW_CHUNKS;
  static constexpr int CHUNK_K = STEP_K / SRC_ROW_CHUNKS;

  const u8* first;  // This is the lane's first chunk at k = 0.
  u32 own_chunk;    // This is its place in a stage.
  int rows_left;    // It counts from the lane's first row.
  int end_k;
  bool takes_part;

  FUNC SrcStream(const Sizes sizes, const SRC_T* src, const Place& at) {
    const u32 own_row = (32 * at.member + at.lane) / SRC_ROW_CHUNKS;
    const u32 chunk = at.lane % SRC_ROW_CHUNKS;
    const int row = at.first_row + own_row;
    takes_part = ROWS_AT_ONCE * SRC_ROW_CHUNKS == 32 * TEAM_WARPS || own_row < ROWS_AT_ONCE;
    own_chunk = pinned(SRC_START + src_chunk(own_row, chunk));
    rows_left = ROWS == 1 ? 1 : pinned<int>(sizes.rows - row);
    end_k = pinned<int>(sizes.size_k - int(chunk) * CHUNK_K);
    const SRC_T* matrix = src + src_offset(element_at(sizes, at.batch, 0, 0));
    first = pinned((const u8*)(matrix + s64{row} * sizes.src_row_stride + chunk * CHUNK_K));
  }

  // Asks the L2 cache for the block's rows. The blocks that share them take their lines in turn.
  FUNC static void prefetch(const Sizes sizes, const SRC_T* src, const Place& at) {
    constexpr int LINE_K = 128 / sizeof(SRC_T);
    const u32 line = local_id() * sizes.column_blocks.value + at.block_column / BLOCK_COLUMNS;
    const int row = at.first_row + line % ROWS;
    const int k = line / ROWS * LINE_K;
    if (row < sizes.rows && k < sizes.size_k)
      prefetch_to_l2(src + src_offset(element_at(sizes, at.batch, 0, 0)) + s64{row} * sizes.src_row_stride + k);
  }

  FUNC void load_step(const Sizes sizes, u32 stage, int k) const {
    if (!takes_part) return;
    const int rows = k < end_k ? rows_left : 0;
    const SRC_T* from = (const SRC_T*)first + k;
    UNROLL
    for (int row = 0; row < ROWS; row += ROWS_AT_ONCE) {
      copy_async<CHUNK_BYTES>(swizzled_sum(stage + own_chunk, src_chunk(row, 0)), from, row < rows);
      from += s64{ROWS_AT_ONCE} * sizes.src_row_stride;
    }
  }
};
