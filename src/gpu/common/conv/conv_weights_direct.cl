// The gradient of a convolution's weights in any shape and layout, with a thread for each.
#include "gpu/common/codegen/window.h"

KERNEL(THREADS) conv_weights_direct(const Sizes sizes, BUFFER(src), BUFFER(diff_dst) RESULT_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  const u32 tap = (at.d[3] * TAPS_H + at.d[4]) * TAPS_W + at.d[5];
  float sum = 0;
  DECLARE_TOTALS(total, 1);
  for (index_t pixel = 0; pixel < sizes.pixels && !is_padding(at); ++pixel) {
    const Position from = under_tap(window_corner(output_at(sizes, pixel, at.d[0] * sizes.ic + at.d[2])), tap);
    carry_if_due(total, &sum, 1, pixel, 1);
    if (!is_in_image(sizes, from)) continue;
    sum +=
        WIDEN(SRC_T, ADDRESS(SRC_T, src)[src_offset(from)]) *
        WIDEN(SRC_T, ADDRESS(SRC_T, diff_dst)[diff_dst_offset(output_at(sizes, pixel, at.d[0] * sizes.oc + at.d[1]))]);
  }
  add_totals(total, &sum, 1);
  const Results results = RESULTS_FROM_PARAMETERS;
  finish_sums(&results, &sum, at, 0, 0);
}
