// Makes the table that zero_points.h subtracts: for each class of pixels and each filter, the sum of the weights times
// the zero points of src, over the taps that lie inside the image. A group takes one filter, and LANES threads one tap.
#include "gpu/common/codegen/window.h"

// Returns an output of this class along one axis.
FUNC index_t output_of_class(index_t number, index_t first, index_t end) {
  return number <= first ? number : number - first - 1 + end;
}

KERNEL(THREADS) zero_point_corrections(const Sizes sizes, BUFFER(weights), BUFFER(src_zero), BUFFER(table)) {
  SHARED s64 sums[THREADS];
  uindex_t group = group_id();
  const index_t oc = take_digit(&group, sizes.oc);
  await_previous_kernel();

  s64 sum = 0;
#pragma unroll 8
  for (index_t ic = local_id() % LANES; ic < sizes.ic; ic += LANES) {
    const Position channel = {{0, (index_t)group * sizes.ic + ic}};
    const Position at = weight_at(group, oc, ic, local_id() / LANES);
    sum +=
        (s64)ADDRESS(SRC_ZERO_T, src_zero)[src_zero_offset(channel)] * ADDRESS(WEIGHTS_T, weights)[weights_offset(at)];
  }
  sums[local_id()] = sum;
  group_barrier();
  if (local_id() % LANES == 0) {
    for (int lane = 1; lane < LANES; ++lane) sums[local_id()] += sums[local_id() + lane];
  }
  group_barrier();

  for (index_t n = local_id(); n < sizes.classes; n += THREADS) {
    uindex_t rest = n;
    Position output = {{0}};
    output.d[4] = output_of_class(take_digit(&rest, sizes.classes_W), sizes.first_W, sizes.end_W);
    output.d[3] = output_of_class(take_digit(&rest, sizes.classes_H), sizes.first_H, sizes.end_H);
    output.d[2] = output_of_class(rest, sizes.first_D, sizes.end_D);
    s64 correction = 0;
    for (u32 tap = 0; tap < TAPS; ++tap)
      correction += is_in_image(sizes, under_tap(window_corner(output), tap)) ? sums[tap * LANES] : 0;
    ADDRESS(s64, table)[(s64)n * sizes.filters + group_id()] = correction;
  }
}
