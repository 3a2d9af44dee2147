// Depthwise convolution, forward or BACKWARD data. Each channel of the image has OC filters.
//
// If ROLLING, the whole filter is in registers, and a thread reads each row of src once, AHEAD turns before it needs
// it. Otherwise it makes one row of outputs at a time, and reads a row of src and of the filter for each part of it.
#include "gpu/common/conv/depthwise.h"

#define FILTER_ROW (TAPS_W * RUN)
#define SUM_ROW (STRIP * RUN)

// `filter` counts the OC filters of all channels.
FUNC void fetch_filter_row(float* w, GLOBAL const WEIGHTS_T* weights, uindex_t filter, u32 row) {
  UNROLL
  for (int t = 0; t < TAPS_W; ++t) {
    const u32 tap = BACKWARD ? TAPS - 1 - (row * TAPS_W + t) : row * TAPS_W + t;
    UNROLL
    for (int v = 0; v < RUN; v += WEIGHTS_RUN) {
      const Position at = weight_at((filter + v) / OC, (filter + v) % OC, 0, tap);
      LOAD(WEIGHTS_T, w + t * RUN + v, weights + weights_offset(at), WEIGHTS_RUN);
    }
  }
}

FUNC void multiply_row(float* sum, const float* x, const float* w) {
  UNROLL
  for (int t = 0; t < TAPS_W; ++t) {
    UNROLL
    for (int n = 0; n < SUM_ROW; ++n) {
      const int pixel = span_pixel(n / RUN, t);
      if (pixel >= 0) sum[n] += x[pixel * RUN + n % RUN] * w[t * RUN + n % RUN];
    }
  }
}

FUNC void finish_row(const Epilogue* epilogue, const float* held, GLOBAL DST_T* dst, Position at, const float* sum) {
  dst += dst_offset(at);
  UNROLL
  for (int j = 0; j < STRIP; ++j) {
    if (OUT_W % STRIP != 0 && at.d[4] + j >= OUT_W) continue;
    float x[RUN];
    UNROLL
    for (int v = 0; v < RUN; ++v) x[v] = is_padding(at) ? 0 : sum[j * RUN + v];
    if (!is_padding(at)) apply_epilogue(epilogue, x, moved(at, 4, j), held);
    STORE(DST_T, dst + j * (s64)DST_PITCH, x, RUN);
  }
}

#if ROLLING
FUNC void fetch_turn(Pack* spans, GLOBAL const SRC_T* src, Position at, Rows rows, index_t turn) {
  at.d[1] = (uindex_t)at.d[1] / OC;
  UNROLL
  for (int a = 0; a < STRIDE_H; ++a) {
    at.d[3] = turn * STRIDE_H + a + SRC_ROW_0;
    fetch_span(spans + a * SPAN, src, at, has_row(rows, at.d[3]));
  }
}

// Stores the rows that a turn completes, and moves the others up.
FUNC void end_turn(const Epilogue* epilogue, const float* held, GLOBAL DST_T* dst, Patch patch, index_t turn,
                   float* sum) {
  UNROLL
  for (int r = 0; r < UP_H; ++r) {
    const Position at = moved(patch.at, 3, turn * UP_H + r + OUT_ROW_0);
    if (turn >= patch.first_turn && (UP_H == 1 || (uindex_t)at.d[3] < OUT_H)) {
      finish_row(epilogue, held, dst, at, sum + r * SUM_ROW);
    }
  }
  UNROLL
  for (int n = 0; n < OPEN * SUM_ROW; ++n) sum[n] = n < (OPEN - UP_H) * SUM_ROW ? sum[n + UP_H * SUM_ROW] : 0;
}

FUNC void convolve(const Epilogue* epilogue, const float* held, GLOBAL const SRC_T* src, const float* w,
                   GLOBAL DST_T* dst, Patch patch) {
  Rows rows = rows_under(patch, 0);
  if (is_padding(patch.at)) rows.high = 0;
  // Turns above and below the image multiply nothing.
  index_t turn = max(patch.first_turn - WARM_UP, min(patch.first_turn, (index_t)FIRST_TURN_IN_IMAGE));
  const index_t end = min(patch.end_turn, (index_t)END_TURN_IN_IMAGE);
  Pack coming[AHEAD][STRIDE_H * SPAN];
  float sum[OPEN * SUM_ROW] = {0};
  UNROLL
  for (int q = 0; q < AHEAD; ++q) fetch_turn(coming[q], src, patch.at, rows, turn + q);
  NO_UNROLL
  while (turn < end) {
    UNROLL
    for (int q = 0; q < AHEAD; ++q, ++turn) {
      if (q > 0 && turn >= end) break;
      float x[STRIDE_H * SPAN * RUN];
      widen_pixels(x, coming[q], STRIDE_H * SPAN);
      fetch_turn(coming[q], src, patch.at, rows, turn + AHEAD);
      UNROLL
      for (int n = 0; n < STRIDE_H * HELD_H; ++n) {
        const int a = n / HELD_H;
        const int tap = HELD_H - 1 - n % HELD_H;
        const int r = open_row(a, tap);
        if (r >= 0) multiply_row(sum + r * SUM_ROW, x + a * SPAN * RUN, w + tap * FILTER_ROW);
      }
      end_turn(epilogue, held, dst, patch, turn, sum);
    }
  }
  NO_UNROLL
  for (; END_TURN_IN_IMAGE < TURNS && turn < patch.end_turn; ++turn) end_turn(epilogue, held, dst, patch, turn, sum);
}
#else
#define TOTALS IF_LONG((BACKWARD ? OC : 1) * (s64)TAPS, SUM_ROW)

// Turns an output's index into that of the input under this tap, if there is one.
#define FIND_INPUT(x, tap, axis) \
  find_input(&(x), (s32)(tap)*STEP_##axis - PAD_##axis, STRIDE_##axis, UP_##axis, IN_##axis)
FUNC bool find_input(index_t* x, index_t shift, const s32 stride, const s32 up, const index_t size) {
  const index_t reach = *x * stride + shift;
  *x = (uindex_t)reach / up;
  return reach >= 0 && (uindex_t)reach % up == 0 && *x < size;
}

FUNC void convolve(const Epilogue* epilogue, const float* held, GLOBAL const SRC_T* src, GLOBAL const WEIGHTS_T* w,
                   GLOBAL DST_T* dst, Patch patch) {
  const index_t end = min(patch.end_turn * UP_H + OUT_ROW_0, (index_t)OUT_H);
  for (index_t y = max(patch.first_turn * UP_H + OUT_ROW_0, (index_t)0); y < end; ++y) {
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
      float x[SPAN * RUN];
      float filter_row[FILTER_ROW];
      fetch_span(span, src, from, true);
      fetch_filter_row(filter_row, w, filter, row);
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
depthwise(BUFFER(src), BUFFER(weights), BUFFER(dst), s64 patches, u32 height, u32 bands,
          u32 turns EPILOGUE_PARAMETERS) {
  const ColumnMap map = {LANES, PLACES, COLUMNS, height};
  const index_t channel = run_of(map, group_id(), local_id()) * RUN;
  await_previous_kernel();
  if (channel >= CHANNELS) return;

  const Position real = {{0, min(channel, (index_t)(BACKWARD ? GROUPS : GROUPS * OC) - RUN)}};
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  float held[HELD * RUN + 1];
  UNROLL
  for (int n = 0; n < HELD * RUN; ++n) held[n] = fetch_held(&epilogue, n / RUN, moved(real, 1, n % RUN));
#if ROLLING
  float w[TAPS_H * FILTER_ROW];
  UNROLL
  for (int row = 0; row < TAPS_H; ++row) {
    fetch_filter_row(w + row * FILTER_ROW, ADDRESS(WEIGHTS_T, weights), real.d[1], row);
  }
#else
  GLOBAL const WEIGHTS_T* w = ADDRESS(WEIGHTS_T, weights);
#endif
  NO_UNROLL
  for (uindex_t n = first_patch(map, group_id(), local_id()); n < (uindex_t)patches; n = next_patch(map, n)) {
    convolve(&epilogue, held, ADDRESS(SRC_T, src), w, ADDRESS(DST_T, dst), patch_at(n, channel, bands, turns));
  }
}
