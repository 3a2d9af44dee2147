// The gradient of pooling in any layout. A thread takes RUN neighbouring channels of one pixel of dst, and gathers
// from the windows that hold it: src has the forward pass's OUT pixels, and dst its IN pixels.
#include "gpu/common/kernels/window.h"

typedef struct {
  s32 taps, stride, step, pad;
  index_t in, out;
} Axis;
#define AXIS_OF(x) \
  { TAPS_##x, STRIDE_##x, STEP_##x, PAD_##x, IN_##x, OUT_##x }

// The most windows that reach over a pixel.
FUNC s32 most_windows(const Axis a) { return min((s64)(a.taps - 1) * a.step / a.stride + 1, (s64)a.out); }
FUNC s32 candidates(const Axis a) { return min(most_windows(a), a.taps); }

typedef struct {
  bool exists;
  index_t window;
  s32 tap;
  s32 seen;  // the window's taps within the image
} Reader;

// The candidates are the last windows that start before the pixel, or where dilation makes those many, the taps.
FUNC Reader find_reader(index_t pixel, s32 candidate, const Axis a) {
  const uindex_t reach = pixel + a.pad;
  Reader r;
  if (most_windows(a) <= a.taps) {
    r.window = min((index_t)(reach / a.stride), a.out - 1) - candidate;
    r.tap = min((reach - r.window * a.stride) / a.step, (uindex_t)a.taps);
  } else {
    r.tap = candidate;
    r.window = ((index_t)reach - r.tap * a.step) / a.stride;
  }
  r.exists = (uindex_t)r.window < a.out && r.tap < a.taps && r.window * a.stride + r.tap * a.step == reach;
  r.seen = min((uindex_t)r.tap, (uindex_t)pixel / a.step) + 1 +
           min((uindex_t)(a.taps - 1 - r.tap), (uindex_t)(a.in - 1 - pixel) / a.step);
  return r;
}

KERNEL(THREADS) pooling_backward(BUFFER(src), BUFFER(dst), BUFFER(workspace), s64 count EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= count) return;
  const Position at = position_of(global_id());
  const Axis depth = AXIS_OF(D), height = AXIS_OF(H), width = AXIS_OF(W);
  float x[RUN] = {0};

  if (!is_padding(at)) {
#pragma unroll(TAPS <= 16 ? TAPS : 4)
    for (s32 n = 0; n < candidates(depth) * candidates(height) * candidates(width); ++n) {
      const Reader d = find_reader(at.d[2], n / candidates(width) / candidates(height), depth);
      const Reader h = find_reader(at.d[3], n / candidates(width) % candidates(height), height);
      const Reader w = find_reader(at.d[4], n % candidates(width), width);
      const bool exists = d.exists & h.exists & w.exists;
      const Position from = {{at.d[0], at.d[1], d.window, h.window, w.window}};
      float gradient[RUN];
      UNPACK(SRC_T, gradient, load_pack_if(exists, ADDRESS(SRC_T, src) + src_offset(from), RUN * sizeof(SRC_T)), RUN);
#if MAXIMUM
      const int bytes = sizeof(WORKSPACE_T);
      const Pack winners = load_pack_if(exists, ADDRESS(WORKSPACE_T, workspace) + workspace_offset(from), RUN * bytes);
      const u32 tap = ((d.tap * TAPS_H + h.tap) * TAPS_W + w.tap) * (bytes == 1 ? 0x01010101u : 1);
      UNROLL
      for (int i = 0; i < RUN; ++i) {
        const u32 mask = bytes == 1 ? 0xffu << i % 4 * 8 : ~0u;
        if (((winners.word[i * bytes / 4] ^ tap) & mask) == 0) x[i] += gradient[i];
      }
#else
      const float share = 1.0f / (COUNT_PADDING || !exists ? TAPS : d.seen * h.seen * w.seen);
      UNROLL
      for (int i = 0; i < RUN; ++i) x[i] += gradient[i] * share;
#endif
    }
    const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
    apply_epilogue(&epilogue, x, at, 0);
  }
  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, RUN);
}
