// Backward data of any shape and layout, with a thread for each element of the gradient: dst has the forward pass's IC
// channels in each group and IN pixels, and src its OC channels and OUT pixels.
#include "gpu/common/kernels/window.h"

// Turns an input's index into that of the output which read it through this tap, if there is one.
FUNC bool find_reader(index_t* x, s32 tap, const s32 pad, const s32 step, const s32 stride, const s32 outputs) {
  const index_t reach = *x + pad - tap * step;
  *x = reach / stride;
  return reach >= 0 && reach % stride == 0 && *x < outputs;
}

KERNEL(THREADS) conv_backward_direct(BUFFER(src), BUFFER(weights), BUFFER(dst), s64 count EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= count) return;
  const Position at = position_of(global_id());
  const index_t group = (uindex_t)at.d[1] / IC;
  float sum = 0;
  for (u32 tap = 0; tap < TAPS && !is_padding(at); ++tap) {
    Position from = at;
    if (!find_reader(&from.d[2], tap_d(tap), PAD_D, STEP_D, STRIDE_D, OUT_D) ||
        !find_reader(&from.d[3], tap_h(tap), PAD_H, STEP_H, STRIDE_H, OUT_H) ||
        !find_reader(&from.d[4], tap_w(tap), PAD_W, STEP_W, STRIDE_W, OUT_W)) {
      continue;
    }
    for (index_t c = 0; c < OC; ++c) {
      from.d[1] = group * OC + c;
      const Position weight = weight_at(group, c, at.d[1] - group * IC, tap);
      sum += WIDEN(SRC_T, ADDRESS(SRC_T, src)[src_offset(from)]) *
             WIDEN(WEIGHTS_T, ADDRESS(WEIGHTS_T, weights)[weights_offset(weight)]);
    }
  }
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  if (!is_padding(at)) apply_epilogue(&epilogue, &sum, at, 0);
  ADDRESS(DST_T, dst)[dst_offset(at)] = NARROW(DST_T, sum);
}
