// Takes the zero point of a convolution's src off a whole tile of accumulators. conv_zero_points.hpp describes the
// corrections. The epilogue then gets the bits of each sum as a float, or with RAW_SUMS as an s32.
#pragma once
#include "gpu/cuda/gemm/hopper/tile_epilogue.cuh"

// In each of its rows, a thread has two neighbouring sums from every 8 columns.
constexpr int OWN_ROWS = 2 * SLABS;
constexpr int ROW_PAIRS = TILE_N / 8;

FUNC Accumulator* pair_in(Accumulators& accumulators, int row, int j) {
  return &accumulators[row / 2][4 * j + row % 2 * 2];
}

// With a zero point that src's type can hold, every corrected sum fits an s32.
FUNC bool has_near_zero_point(const Epilogue& epilogue) {
  const s32 zero_point = __shfl_sync(~0u, s32(*epilogue.src_zero), 0);
  return zero_point == (SRC_T)zero_point;
}

// Returns the offset of the thread's first correction in one of its rows.
FUNC index_t first_correction(const TileEpilogue& tile, ConsumerWarp consumer, int row) {
  const Sizes& sizes = tile.results.epilogue.sizes;
  return corrections_offset(tile.position(consumer.row(row / 2) + lane_id() / 4 + row % 2 * 8, 0, 1)) +
         lane_id() % 4 * 2;
}

// The inner loop is over the rows, so that those with the same corrections share a load.
FUNC void correct_in_32_bits(Accumulators& accumulators, const TileEpilogue& tile, ConsumerWarp consumer) {
  UNROLL
  for (int j = 0; j < ROW_PAIRS; ++j) {
    UNROLL
    for (int row = 0; row < OWN_ROWS; ++row) {
      const s32* from = NARROW_CORRECTIONS(tile.results.epilogue) + first_correction(tile, consumer, row) + 8 * j;
      const int2 both = RESULT_VEC == 2 ? *(const int2*)from : int2{from[0], from[1]};
      Accumulator* pair = pair_in(accumulators, row, j);
      subtract_correction(pair[0], both.x);
      subtract_correction(pair[1], both.y);
    }
  }
}

FUNC void correct_in_64_bits(Accumulators& accumulators, const TileEpilogue& tile, ConsumerWarp consumer) {
  UNROLL
  for (int row = 0; row < OWN_ROWS; ++row) {
    const s64* corrections = (const s64*)tile.results.epilogue.corrections + first_correction(tile, consumer, row);
    subtract_wide_corrections<2 * ROW_PAIRS>(
        [&](int i) -> Accumulator& { return pair_in(accumulators, row, i / 2)[i % 2]; },
        [&](int i) { return corrections[i / 2 * 8 + i % 2]; });
  }
}
