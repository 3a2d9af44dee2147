// The gradient of pooling in any layout: src has the forward pass's OUT pixels, and dst its IN pixels.
//
// A thread takes VEC neighbouring channels of a cell of pixels, and gathers from the windows that reach into it. Along
// each axis a cell is one pixel, or else the CELL pixels from the start of a window to that of the next. Then the taps
// are constants, and each window is read once for them all.
#include "gpu/common/codegen/window.h"

#define CELL_D 1
#define PIXELS (CELL_H * CELL_W)
#define TOTALS IF_LONG(TAPS, PIXELS* VEC)
// In global pooling the one window is the WHOLE_IMAGE, so its taps are not constants.
#define TAPS_ALONG(x) (WHOLE_IMAGE ? (s32)sizes.taps_##x.value : TAPS_##x)
#define HAS_FEW_TAPS (!WHOLE_IMAGE && TAPS * STEP_D * STEP_H * STEP_W <= 36)

// Describes a cell along one axis.
typedef struct {
  s32 cell, taps, stride, step;
  s32 windows;  // At most this many windows reach into the cell.
  index_t in, out;
  index_t first_pixel;
  index_t last_window;  // This is the last window that starts no later than the first pixel.
  s32 distance;         // This is the distance from that window's start to the first pixel.
} Axis;

FUNC Axis make_axis(index_t number, const s32 cell, const s32 taps, const s32 stride, const s32 step, const s32 pad,
                    index_t in, index_t out) {
  // With few taps the count of windows stays a constant, even if the image has fewer.
  const s64 reaching = (s64)(taps - 1) * step / stride + 1;
  const s32 windows = WHOLE_IMAGE ? 1 : HAS_FEW_TAPS ? reaching : min(reaching, (s64)out);
  const uindex_t reach = cell > 1 ? (number + pad / stride) * stride : number + pad;
  Axis a = {cell, taps, stride, step, windows, in, out, (index_t)reach - pad, (index_t)(reach / stride)};
  a.distance = cell > 1 ? 0 : reach % stride;
  if (!HAS_FEW_TAPS && reaching > out && a.last_window >= out) {
    a.distance += (a.last_window - (out - 1)) * stride;
    a.last_window = out - 1;
  }
  return a;
}
#define AXIS_OF(number, x) make_axis(number, CELL_##x, TAPS_ALONG(x), STRIDE_##x, STEP_##x, PAD_##x, IN_##x, OUT_##x)

// Returns the tap that lies over a pixel of the cell, in the window that is `back` places before the last, or -1.
FUNC s32 tap_over(Axis a, s32 back, s32 pixel) {
  const uindex_t distance = (uindex_t)a.distance + (uindex_t)back * a.stride + pixel;
  return distance % a.step == 0 && distance / a.step < a.taps ? (s32)(distance / a.step) : -1;
}
FUNC bool reaches(Axis a, s32 back) { return tap_over(a, back, 0) >= 0 || tap_over(a, back, a.cell - 1) >= 0; }
FUNC bool has_window(Axis a, s32 back) { return (uindex_t)(a.last_window - back) < a.out; }

// Counts the taps of that window which lie within the image.
FUNC s32 taps_seen(Axis a, s32 back) {
  const index_t start = a.first_pixel - a.distance - back * a.stride;
  const index_t below = start < 0 ? (a.step - 1 - start) / a.step : 0;
  return min((index_t)((uindex_t)(a.in - 1 - start) / a.step) + 1, (index_t)a.taps) - below;
}

#if MAXIMUM
FUNC void add_at_argmax(float* x, const float* gradient, Pack argmax, u32 tap) {
  const int bytes = sizeof(WORKSPACE_T);
  UNROLL
  for (int i = 0; i < VEC; ++i) {
    const u32 others = argmax.word[i * bytes / 4] ^ tap * (bytes == 1 ? 0x01010101u : 1);
    if ((others & (bytes == 1 ? 0xffu << i % 4 * 8 : ~0u)) == 0) x[i] += gradient[i];
  }
}
#endif

#define EACH_WINDOW(back, axis) UNROLL_IF_FEW for (s32 back = 0; back < axis.windows; ++back) if (reaches(axis, back))
#if HAS_FEW_TAPS
#define UNROLL_IF_FEW UNROLL
#else
#define UNROLL_IF_FEW NO_UNROLL
#endif

KERNEL(THREADS) pooling_backward(const Sizes sizes, BUFFER(src), BUFFER(dst), BUFFER(workspace) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position cell = position_of(global_id());
  const Axis d = AXIS_OF(cell.d[2], D);
  const Axis h = AXIS_OF(cell.d[3], H);
  const Axis w = AXIS_OF(cell.d[4], W);
  float x[PIXELS][VEC] = {{0}};
  DECLARE_TOTALS(totals, TOTALS);
  u32 windows = 0;

  EACH_WINDOW(back_d, d) EACH_WINDOW(back_h, h) EACH_WINDOW(back_w, w) {
    const Position window = {
        {cell.d[0], cell.d[1], d.last_window - back_d, h.last_window - back_h, w.last_window - back_w}};
    const Position image = {{cell.d[0], cell.d[1]}};
    const bool exists = has_window(d, back_d) & has_window(h, back_h) & has_window(w, back_w) & !is_padding(image);
    float gradient[VEC];
    UNPACK(SRC_T, gradient, load_pack_if(exists, ADDRESS(SRC_T, src) + src_offset(window), VEC * sizeof(SRC_T)), VEC);
#if MAXIMUM
    const Pack argmax =
        load_pack_if(exists, ADDRESS(WORKSPACE_T, workspace) + workspace_offset(window), VEC * sizeof(WORKSPACE_T));
#else
    const float share =
        1.0f / (COUNT_PADDING || !exists ? d.taps * h.taps * w.taps
                                         : taps_seen(d, back_d) * taps_seen(h, back_h) * taps_seen(w, back_w));
#endif
    UNROLL
    for (int p = 0; p < PIXELS; ++p) {
      const s32 row = tap_over(h, back_h, p / CELL_W);
      const s32 column = tap_over(w, back_w, p % CELL_W);
      if (row < 0 || column < 0) continue;
#if MAXIMUM
      add_at_argmax(x[p], gradient, argmax, (tap_over(d, back_d, 0) * h.taps + row) * w.taps + column);
#else
      UNROLL
      for (int i = 0; i < VEC; ++i) x[p][i] += gradient[i] * share;
#endif
    }
    carry_if_due(totals, &x[0][0], TOTALS, windows++, 1);
  }
  add_totals(totals, &x[0][0], TOTALS);

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  UNROLL
  for (int p = 0; p < PIXELS; ++p) {
    const Position at = {{cell.d[0], cell.d[1], cell.d[2], h.first_pixel + p / CELL_W, w.first_pixel + p % CELL_W}};
    if ((CELL_H > 1 && (uindex_t)at.d[3] >= IN_H) || (CELL_W > 1 && (uindex_t)at.d[4] >= IN_W)) continue;
    UNROLL
    for (int i = 0; i < VEC; ++i) x[p][i] = is_padding(at) ? 0 : x[p][i];
    if (!is_padding(at)) apply_epilogue(&epilogue, x[p], at, 0);
    STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x[p], VEC);
  }
}
