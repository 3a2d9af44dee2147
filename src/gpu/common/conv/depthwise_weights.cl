// The gradient of depthwise weights. dst_offset is diff_dst's, and the open rows are rows of it. A thread sums HELD_H
// rows of the filter over all its patches; unless ROLLING, each of the filter's PARTS rows has groups of its own. A
// group's threads then add their sums, which are one slice of a split.
#include "gpu/common/conv/depthwise.h"
#include "gpu/common/reduce/lanes.h"

#define FILTER_ROW (TAPS_W * VEC)
#define GRADIENT_ROW (STRIP * VEC)
#define FETCHED (STRIDE_H * SPAN + STRIP)
#define TOTALS (LONG_SUMS * HELD_H * FILTER_ROW)
#define PARTS (ROLLING ? 1 : TAPS_D * TAPS_H)
#define AT_ONCE 8  // Each thread has this many sums in shared memory at a time.

typedef struct {
  GLOBAL const SRC_T* src;
  GLOBAL const SRC_T* diff_dst;
  Patch patch;
  Position in_src;  // This gives the patch's plane, and the shift of its rows.
  Rows rows;
} Sources;

// Fetches the rows of src, and the row of diff_dst that opens.
FUNC void fetch_iteration(const Sizes sizes, Pack* packs, const Sources* s, index_t iteration) {
  UNROLL
  for (int a = 0; a < STRIDE_H; ++a) {
    const Position at = moved(s->in_src, 3, iteration * STRIDE_H + a + SRC_ROW_0);
    fetch_span(sizes, packs + a * SPAN, s->src, at, has_row(s->rows, at.d[3]));
  }
  Position at = moved(s->patch.at, 3, iteration + OPEN - 1);
  at.d[4] = 0;
  fetch_pixels(packs + STRIDE_H * SPAN, s->diff_dst + dst_offset(at), at.d[3] < s->patch.end_iteration,
               s->patch.at.d[4], STRIP, OUT_W, DST_PITCH);
}

FUNC void add_row(float* sum, const float* x, const float* gradient) {
  UNROLL
  for (int j = 0; j < STRIP; ++j) {
    UNROLL
    for (int n = 0; n < FILTER_ROW; ++n)
      sum[n] += x[span_pixel(j, n / VEC) * VEC + n % VEC] * gradient[j * VEC + n % VEC];
  }
}

FUNC void add_patch(const Sizes sizes, float* sum, const Sources* s) {
  Pack coming[AHEAD][FETCHED];
  float open[OPEN * GRADIENT_ROW] = {0};
  index_t iteration = s->patch.first_iteration - WARM_UP;
  UNROLL
  for (int q = 0; q < AHEAD; ++q) fetch_iteration(sizes, coming[q], s, iteration + q);
  NO_UNROLL
  while (iteration < s->patch.end_iteration) {
    UNROLL
    for (int q = 0; q < AHEAD; ++q, ++iteration) {
      if (q > 0 && iteration >= s->patch.end_iteration) break;
      float x[STRIDE_H * SPAN * VEC];
      widen_pixels(x, coming[q], STRIDE_H * SPAN);
      UNROLL
      for (int n = 0; n < (OPEN - 1) * GRADIENT_ROW; ++n) open[n] = open[n + GRADIENT_ROW];
      widen_pixels(open + (OPEN - 1) * GRADIENT_ROW, coming[q] + STRIDE_H * SPAN, STRIP);
      fetch_iteration(sizes, coming[q], s, iteration + AHEAD);
      const index_t y = s->in_src.d[3] + iteration * STRIDE_H + SRC_ROW_0;
      if (y + STRIDE_H <= s->rows.low || y >= s->rows.high) continue;
      UNROLL
      for (int n = 0; n < STRIDE_H * HELD_H; ++n) {
        const int r = open_row(n / HELD_H, n % HELD_H);
        if (r >= 0) add_row(sum + n % HELD_H * FILTER_ROW, x + n / HELD_H * SPAN * VEC, open + r * GRADIENT_ROW);
      }
    }
  }
}

// CHANNELS counts the filters, with the padding of the groups.
KERNEL(THREADS)
depthwise_weights(const Sizes sizes, BUFFER(src), BUFFER(diff_dst) RESULT_PARAMETERS) {
  SHARED float smem[AT_ONCE][THREADS];
  const Results results = RESULTS_FROM_PARAMETERS;
  const ColumnMap map = {LANES, PLACES, COLUMNS, results.slices};
  const u32 part = group_id() % PARTS;
  const u32 group = group_id() / PARTS + results.first_slice * COLUMNS;
  const index_t channel = channel_vector_of(map, group, local_id()) * VEC;
  await_previous_kernel();

  float sum[HELD_H * FILTER_ROW] = {0};
  DECLARE_TOTALS(totals, TOTALS);
  u32 visits = 0;
  NO_UNROLL
  for (uindex_t n = first_patch(map, group, local_id()); n < (uindex_t)sizes.patches && channel < GROUPS * OC;
       n = next_patch(map, n)) {
    Sources s = {ADDRESS(SRC_T, src), ADDRESS(SRC_T, diff_dst), patch_at(sizes, n, channel)};
    s.in_src = moved(s.patch.at, 3, (s32)(part % TAPS_H) * STEP_H);
    s.in_src.d[1] = (uindex_t)channel / OC;
    s.in_src.d[2] = s.in_src.d[2] * STRIDE_D - PAD_D + (s32)(part / TAPS_H) * STEP_D;
    s.rows = rows_under(sizes, s.patch, s.in_src.d[3]);
    if ((uindex_t)s.in_src.d[2] < IN_D) add_patch(sizes, sum, &s);
    carry_if_due(totals, sum, TOTALS, visits++, 16 * STRIP);  // A patch has about 16 rows.
  }
  add_totals(totals, sum, TOTALS);

  UNROLL
  for (int first = 0; first < HELD_H * FILTER_ROW; first += AT_ONCE) {
    const int count = min(AT_ONCE, HELD_H * FILTER_ROW - first);
    if (first > 0) group_barrier();
    UNROLL
    for (int i = 0; i < count; ++i) smem[i][local_id()] = sum[first + i];
    group_barrier();
    NO_UNROLL
    for (u32 n = local_id(); n < count * LANES; n += THREADS) {
      const u32 i = n / LANES;
      const uindex_t filter = channel_vector_of(map, group, n) * VEC + (first + i) % VEC;
      float x = combine_in_smem(&smem[i][n % LANES], PLACES, LANES, REDUCE_SUM);
      const Position at = weight_at(filter / OC, filter % OC, 0, part * TAPS_W + (first + i) / VEC);
      if (filter < CHANNELS) finish_sums(&results, &x, at, place_in_column(map, group_id() / PARTS), 0);
    }
  }
}
