// Convolution of any shape, layout and type, with a thread for each element of dst. In BACKWARD data, dst has the
// forward pass's ic channels in each group and IN pixels, and src its oc channels and OUT pixels.
#include "gpu/common/codegen/window.h"
#include "gpu/common/gemm/exact_sums.h"

#define SRC_CHANNELS (BACKWARD ? sizes.oc : sizes.ic)
#define TOTALS LONG_SUMS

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
    if (!find_source(sizes, &from, tap, BACKWARD)) continue;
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
