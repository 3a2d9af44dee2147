// Convolution of any shape, layout and type, with a thread for each element of dst. In BACKWARD data, dst has the
// forward pass's ic channels in each group and IN pixels, and src its oc channels and OUT pixels.
#include "gpu/common/codegen/window.h"
#include "gpu/common/gemm/exact_sums.h"

#define SRC_CHANNELS (BACKWARD ? sizes.oc : sizes.ic)
#define TOTALS LONG_SUMS

// Turns an input's index into that of the output which read it through this tap, if there is one.
FUNC bool find_reader(index_t* x, s32 tap, const s32 pad, const s32 step, const s32 stride, index_t outputs) {
  const index_t reach = *x + pad - tap * step;
  *x = reach / stride;
  return reach >= 0 && reach % stride == 0 && *x < outputs;
}

// Turns a pixel of dst into that of src under this tap, if there is one.
FUNC bool find_source(const Sizes sizes, Position* at, u32 tap) {
  if (BACKWARD) {
    return find_reader(&at->d[2], tap_d(tap), PAD_D, STEP_D, STRIDE_D, OUT_D) &&
           find_reader(&at->d[3], tap_h(tap), PAD_H, STEP_H, STRIDE_H, OUT_H) &&
           find_reader(&at->d[4], tap_w(tap), PAD_W, STEP_W, STRIDE_W, OUT_W);
  }
  *at = under_tap(window_corner(*at), tap);
  return is_in_image(sizes, *at);
}

KERNEL(THREADS)
conv_direct(const Sizes sizes, BUFFER(src), BUFFER(weights), BUFFER(dst), BUFFER(src_zero),
            BUFFER(weights_zero) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  GLOBAL DST_T* result = ADDRESS(DST_T, dst) + dst_offset(at);
  if (is_padding(at)) {
    *result = 0;
    return;
  }

  uindex_t group = at.d[1];
  const index_t own = take_digit(&group, BACKWARD ? sizes.by_ic : sizes.by_oc);
  Accumulator sum = 0;
  DECLARE_TOTALS(total, TOTALS);
  uindex_t terms = 0;
  for (u32 tap = 0; tap < TAPS; ++tap) {
    Position from = at;
    if (!find_source(sizes, &from, tap)) continue;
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
