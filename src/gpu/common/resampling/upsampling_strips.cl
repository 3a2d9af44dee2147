// Linear resampling of 2D images whose width is innermost, to at least as many rows as they have. A thread takes VEC
// neighbours in each row of a strip of STRIP_ROWS, for PLANES channels that lie sizes.plane_step apart.
//
// Successive rows of dst read the same two rows of src, or the next two. So the thread blends each row of src along the
// width only once.
#include "gpu/common/resampling/taps.h"

typedef struct {
  float x[PLANES][VEC];
} Line;

// `from` has the image and the first channel.
FUNC Line blend_row(const Sizes sizes, GLOBAL const SRC_T* src, Position from, index_t row, const Taps* columns) {
  Line line;
  from.d[3] = row;
  UNROLL
  for (int plane = 0; plane < PLANES; ++plane) {
    UNROLL
    for (int i = 0; i < VEC; ++i) {
      from.d[4] = columns[i].low;
      const Position at = moved(from, 1, plane * sizes.plane_step);
      GLOBAL const SRC_T* low = src + src_offset(at);
      // An input whose weight is 0 may not exist, or be infinite.
      const float high = columns[i].share != 0 ? READ(SRC_T, low, 1) : 0;
      line.x[plane][i] = (1 - columns[i].share) * READ(SRC_T, low, 0) + columns[i].share * high;
    }
  }
  return line;
}

KERNEL(THREADS) resampling(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  const Position first = position_of(global_id());
  const Scale heights = SCALE_ALONG(H);
  const Scale widths = SCALE_ALONG(W);
  Taps columns[VEC];
  UNROLL
  for (int i = 0; i < VEC; ++i) columns[i] = taps_of(widths, first.d[4] + i);
  await_previous_kernel();
  if (global_id() >= sizes.count) return;

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  const index_t last_input = heights.twice_inputs.value / 2 - 1;
  const index_t end = min(first.d[3] + STRIP_ROWS, (index_t)heights.twice_outputs.value / 2);
  index_t upper_row = taps_of(heights, first.d[3]).low;
  Line upper = blend_row(sizes, ADDRESS(SRC_T, src), first, upper_row, columns);
  Line lower = blend_row(sizes, ADDRESS(SRC_T, src), first, min(upper_row + 1, last_input), columns);
  NO_UNROLL
  for (Position row = first; row.d[3] < end; ++row.d[3]) {
    const Taps taps = taps_of(heights, row.d[3]);
    if (taps.low != upper_row) {
      upper_row = taps.low;
      upper = lower;
      lower = blend_row(sizes, ADDRESS(SRC_T, src), first, min(upper_row + 1, last_input), columns);
    }
    UNROLL
    for (int plane = 0; plane < PLANES; ++plane) {
      float x[VEC];
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        x[i] = (1 - taps.share) * upper.x[plane][i];
        if (taps.share != 0) x[i] += taps.share * lower.x[plane][i];
      }
      const Position at = moved(row, 1, plane * sizes.plane_step);
      apply_epilogue(&epilogue, x, at, 0);
      STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
    }
  }
}
