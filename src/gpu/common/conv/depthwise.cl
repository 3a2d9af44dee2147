// Depthwise convolution, forward or BACKWARD data. Each channel of the image has OC filters.
//
// If ROLLING, the whole filter is in registers, and a thread reads each row of src once, AHEAD iterations before it
// needs it. Otherwise it makes one row of outputs at a time, and reads a row of src and of the filter for each part of
// it.
#include "gpu/common/conv/depthwise.h"

#define FILTER_ROW (TAPS_W * VEC)
#define SUM_ROW (STRIP * VEC)

// `filter` counts the OC filters of all channels.
FUNC void fetch_filter_row(const Sizes sizes, float* w, GLOBAL const WEIGHTS_T* weights, uindex_t filter, u32 row) {
  UNROLL
  for (int t = 0; t < TAPS_W; ++t) {
    const u32 tap = BACKWARD ? TAPS - 1 - (row * TAPS_W + t) : row * TAPS_W + t;
    UNROLL
    for (int v = 0; v < VEC; v += WEIGHTS_VEC) {
      const Position at = weight_at((filter + v) / OC, (filter + v) % OC, 0, tap);
      LOAD(WEIGHTS_T, w + t * VEC + v, weights + weights_offset(at), WEIGHTS_VEC);
    }
  }
}

FUNC void multiply_row(float* sum, const float* x, const float* w) {
  UNROLL
  for (int t = 0; t < TAPS_W; ++t) {
    UNROLL
    for (int n = 0; n < SUM_ROW; ++n) {
      const int pixel = span_pixel(n / VEC, t);
      if (pixel >= 0) sum[n] += x[pixel * VEC + n % VEC] * w[t * VEC + n % VEC];
    }
  }
}

// One store takes VEC channels of a pixel, or else STORED_PIXELS of a channel.
FUNC void finish_row(const Epilogue* epilogue, const float* held, GLOBAL DST_T* dst, Position at, const float* sum) {
  const Sizes sizes = epilogue->sizes;
  dst += dst_offset(at);
  UNROLL
  for (int j = 0; j < STRIP; j += STORED_PIXELS) {
    if (!WHOLE_STRIPS && at.d[4] + j >= OUT_W) continue;
    float x[STORED_PIXELS * VEC];
    UNROLL
    for (int n = 0; n < STORED_PIXELS * VEC; ++n) x[n] = is_padding(at) ? 0 : sum[j * VEC + n];
    UNROLL
    for (int i = 0; i < STORED_PIXELS; ++i) {
      if (!is_padding(at)) apply_epilogue(epilogue, x + i * VEC, moved(at, 4, j + i), held);
    }
    STORE(DST_T, dst + j * (s64)DST_PITCH, x, STORED_PIXELS * VEC);
  }
}

#if ROLLING
FUNC void fetch_iteration(const Sizes sizes, Pack* spans, GLOBAL const SRC_T* src, Position at, Rows rows,
                          index_t iteration) {
  at.d[1] = (uindex_t)at.d[1] / OC;
  UNROLL
  for (int a = 0; a < STRIDE_H; ++a) {
    at.d[3] = iteration * STRIDE_H + a + SRC_ROW_0;
    fetch_span(sizes, spans + a * SPAN, src, at, has_row(rows, at.d[3]));
  }
}

// Stores the rows that an iteration completes, and moves the others up.
FUNC void end_iteration(const Epilogue* epilogue, const float* held, GLOBAL DST_T* dst, Patch patch, index_t iteration,
                        float* sum) {
  const Sizes sizes = epilogue->sizes;
  UNROLL
  for (int r = 0; r < UP_H; ++r) {
    const Position at = moved(patch.at, 3, iteration * UP_H + r + OUT_ROW_0);
    if (iteration >= patch.first_iteration && (UP_H == 1 || (uindex_t)at.d[3] < OUT_H)) {
      finish_row(epilogue, held, dst, at, sum + r * SUM_ROW);
    }
  }
  UNROLL
  for (int n = 0; n < OPEN * SUM_ROW; ++n) sum[n] = n < (OPEN - UP_H) * SUM_ROW ? sum[n + UP_H * SUM_ROW] : 0;
}

FUNC void convolve(const Epilogue* epilogue, const float* held, GLOBAL const SRC_T* src, const float* w,
                   GLOBAL DST_T* dst, Patch patch) {
  const Sizes sizes = epilogue->sizes;
  Rows rows = rows_under(sizes, patch, 0);
  if (is_padding(patch.at)) rows.high = 0;
  // Iterations above and below the image multiply nothing.
  index_t iteration =
      max(patch.first_iteration - WARM_UP, min(patch.first_iteration, (index_t)FIRST_ITERATION_IN_IMAGE));
  const index_t end = min(patch.end_iteration, (index_t)END_ITERATION_IN_IMAGE);
  Pack coming[AHEAD][STRIDE_H * SPAN];
  float sum[OPEN * SUM_ROW] = {0};
  UNROLL
  for (int q = 0; q < AHEAD; ++q) fetch_iteration(sizes, coming[q], src, patch.at, rows, iteration + q);
  NO_UNROLL
  while (iteration < end) {
    UNROLL
    for (int q = 0; q < AHEAD; ++q, ++iteration) {
      if (q > 0 && iteration >= end) break;
      float x[STRIDE_H * SPAN * VEC];
      widen_pixels(x, coming[q], STRIDE_H * SPAN);
      fetch_iteration(sizes, coming[q], src, patch.at, rows, iteration + AHEAD);
      UNROLL
      for (int n = 0; n < STRIDE_H * HELD_H; ++n) {
        const int a = n / HELD_H;
        const int tap = HELD_H - 1 - n % HELD_H;
        const int r = open_row(a, tap);
        if (r >= 0) multiply_row(sum + r * SUM_ROW, x + a * SPAN * VEC, w + tap * FILTER_ROW);
      }
      end_iteration(epilogue, held, dst, patch, iteration, sum);
    }
  }
  NO_UNROLL
  for (; iteration < patch.end_iteration; ++iteration) end_iteration(epilogue, held, dst, patch, iteration, sum);
}
#else
#define TOTALS IF_LONG((BACKWARD ? OC : 1) * (s64)TAPS, SUM_ROW)

// Turns an output's index into that of the input under this tap, if there is one.
#define FIND_INPUT(x, tap, axis) \
  find_input(&(x), (s32)(tap)*STEP_##axis - PAD_##axis, STRIDE_##axis, UP_##axis, IN_##axis)
FUNC bool find_input(index_t* x, index_t shift, const s32 stride, const s32 up, index_t size) {
  const index_t reach = *x * stride + shift;
  *x = (uindex_t)reach / up;
  return reach >= 0 && (uindex_t)reach % up == 0 && *x < size;
}

FUNC void convolve(const Epilogue* epilogue, const float* held, GLOBAL const SRC_T* src, GLOBAL const WEIGHTS_T* w,
                   GLOBAL DST_T* dst, Patch patch) {
  const Sizes sizes = epilogue->sizes;
  const index_t end = min(patch.end_iteration * UP_H + OUT_ROW_0, (index_t)OUT_H);
  for (index_t y = max(patch.first_iteration * UP_H + OUT_ROW_0, (index_t)0); y < end; ++y) {
    const Position at = moved(patch.at, 3, y);
    u32 rows_added = 0;
    float sum[SUM_ROW] = {0};
    DECLARE_TOTALS(totals, TOTALS);
    NO_UNROLL
    for (u32 part = 0; part < (BACKWARD ? OC : 1) * TAPS_D * TAPS_H && !is_padding(at); ++part) {
      const u32 row = part % (TAPS_D * TAPS_H);
      const uindex_t filter = BACKWARD ? at.d[1] * OC + part / (TAPS_D * TAPS_H) : at.d[1];
      Position from = at;
      from.d[1] = BACKWARD ? filter : filter / OC;
      if (!FIND_INPUT(from.d[2], row / TAPS_H, D) || !FIND_INPUT(from.d[3], row % TAPS_H, H)) continue;
      Pack span[SPAN];
      float x[SPAN * VEC];
      float filter_row[FILTER_ROW];
      fetch_span(sizes, span, src, from, true);
      fetch_filter_row(sizes, filter_row, w, filter, row);
      widen_pixels(x, span, SPAN);
      multiply_row(sum, x, filter_row);
      carry_if_due(totals, sum, TOTALS, rows_added++, TAPS_W);
    }
    add_totals(totals, sum, TOTALS);
    finish_row(epilogue, held, dst, at, sum);
  }
}
#endif

// CHANNELS counts dst's with their padding. HELD operands of the epilogue vary only with the channel.
KERNEL(THREADS)
depthwise(const Sizes sizes, BUFFER(src), BUFFER(weights), BUFFER(dst) EPILOGUE_PARAMETERS) {
  const ColumnMap map = {LANES, PLACES, COLUMNS, (u32)sizes.height};
  const index_t channel = channel_vector_of(map, group_id(), local_id()) * VEC;
  await_previous_kernel();
  if (channel >= CHANNELS) return;

  const Position real = {{0, min(channel, (index_t)(BACKWARD ? GROUPS : GROUPS * OC) - VEC)}};
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  float held[HELD * VEC + 1];
  UNROLL
  for (int n = 0; n < HELD * VEC; ++n) held[n] = fetch_held(&epilogue, n / VEC, moved(real, 1, n % VEC));
#if ROLLING
  float w[TAPS_H * FILTER_ROW];
  UNROLL
  for (int row = 0; row < TAPS_H; ++row) {
    fetch_filter_row(sizes, w + row * FILTER_ROW, ADDRESS(WEIGHTS_T, weights), real.d[1], row);
  }
#else
  GLOBAL const WEIGHTS_T* w = ADDRESS(WEIGHTS_T, weights);
#endif
  NO_UNROLL
  for (uindex_t n = first_patch(map, group_id(), local_id()); n < (uindex_t)sizes.patches; n = next_patch(map, n)) {
    convolve(&epilogue, held, ADDRESS(SRC_T, src), w, ADDRESS(DST_T, dst), patch_at(sizes, n, channel));
  }
}
