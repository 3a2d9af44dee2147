// Convolution of any shape, layout and type, with a thread for each element of dst. IC and OC count one group's
// channels in the forward pass. In BACKWARD data dst has its IC channels and IN pixels, and src OC and OUT.
#include "gpu/common/codegen/window.h"
#include "gpu/common/gemm/exact_sums.h"

#define SRC_CHANNELS (BACKWARD ? OC : IC)
#define DST_CHANNELS (BACKWARD ? IC : OC)
#define TOTALS IF_LONG(!INTEGER * (s64)TAPS * SRC_CHANNELS, 1)

// Turns an input's index into that of the output which read it through this tap, if there is one.
FUNC bool find_reader(index_t* x, s32 tap, const s32 pad, const s32 step, const s32 stride, const s32 outputs) {
  const index_t reach = *x + pad - tap * step;
  *x = reach / stride;
  return reach >= 0 && reach % stride == 0 && *x < outputs;
}

// Turns a pixel of dst into that of src under this tap, if there is one.
FUNC bool find_source(Position* at, u32 tap) {
  if (BACKWARD) {
    return find_reader(&at->d[2], tap_d(tap), PAD_D, STEP_D, STRIDE_D, OUT_D) &&
           find_reader(&at->d[3], tap_h(tap), PAD_H, STEP_H, STRIDE_H, OUT_H) &&
           find_reader(&at->d[4], tap_w(tap), PAD_W, STEP_W, STRIDE_W, OUT_W);
  }
  *at = under_tap(window_corner(*at), tap);
  return is_in_image(*at);
}

KERNEL(THREADS)
conv_direct(BUFFER(src), BUFFER(weights), BUFFER(dst), BUFFER(src_zero), BUFFER(weights_zero),
            s64 count EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= count) return;
  const Position at = position_of(global_id());
  GLOBAL DST_T* result = ADDRESS(DST_T, dst) + dst_offset(at);
  if (is_padding(at)) {
    *result = 0;
    return;
  }

  const index_t group = (uindex_t)at.d[1] / DST_CHANNELS;
  const index_t own = at.d[1] - group * DST_CHANNELS;
  Accumulator sum = 0;
  DECLARE_TOTALS(total, TOTALS);
  uindex_t terms = 0;
  for (u32 tap = 0; tap < TAPS; ++tap) {
    Position from = at;
    if (!find_source(&from, tap)) continue;
    for (index_t c = 0; c < SRC_CHANNELS; ++c) {
      from.d[1] = group * SRC_CHANNELS + c;
      const Position weight = weight_at(group, BACKWARD ? c : own, BACKWARD ? own : c, tap);
      sum += SRC_VALUE(src, from) * WEIGHTS_VALUE(weights, weight);
      CARRY_IF_DUE(total, &sum, TOTALS, terms++);
    }
  }
  ADD_TOTALS(total, &sum, TOTALS);

#if STORE_SUM
  *result = saturate_s32(sum);
#else
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  float x = (float)sum;
  apply_epilogue(&epilogue, &x, at, 0);
  *result = NARROW(DST_T, x);
#endif
}
