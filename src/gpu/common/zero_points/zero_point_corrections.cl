// Makes the table that zero_points.h subtracts: for each class of pixels and each channel of dst, the sum of the
// weights times the zero points of src, over the taps that meet the image. A group takes one channel of dst, and LANES
// threads one tap.
#include "gpu/common/codegen/window.h"

// Returns a pixel of this class along one axis. It is the inverse of border_class.
#define PIXEL_OF_CLASS(number, axis) \
  pixel_of_class(number, sizes.first_##axis + (BACKWARD ? STRIDE_##axis : 1), sizes.end_##axis)
FUNC index_t pixel_of_class(index_t number, index_t classes_before_end, index_t end) {
  return number < classes_before_end ? number : number - classes_before_end + end;
}

KERNEL(THREADS)
zero_point_corrections(const Sizes sizes, BUFFER(weights), BUFFER(src_zero), BUFFER(weights_zero), BUFFER(table)) {
  SHARED s64 sums[THREADS];
  uindex_t group = group_id();
  const index_t own = take_digit(&group, sizes.dst_channels);
  await_previous_kernel();

#ifdef WEIGHTS_ZERO_T
  const s64 weights_zero_point = *ADDRESS(WEIGHTS_ZERO_T, weights_zero);
#else
  const s32 weights_zero_point = 0;
#endif
  s64 sum = 0;
#pragma unroll 8
  for (index_t c = local_id() % LANES; c < sizes.src_channels; c += LANES) {
    const Position channel = {{0, (index_t)group * sizes.src_channels + c}};
    const Position at = weight_at(group, BACKWARD ? c : own, BACKWARD ? own : c, local_id() / LANES);
    sum += (s64)ADDRESS(SRC_ZERO_T, src_zero)[src_zero_offset(channel)] *
           (ADDRESS(WEIGHTS_T, weights)[weights_offset(at)] - weights_zero_point);
  }
  sums[local_id()] = sum;
  group_barrier();
  if (local_id() % LANES == 0) {
    for (int lane = 1; lane < LANES; ++lane) sums[local_id()] += sums[local_id() + lane];
  }
  group_barrier();

  for (index_t n = local_id(); n < sizes.classes; n += THREADS) {
    uindex_t rest = n;
    Position pixel = {{0}};
    pixel.d[4] = PIXEL_OF_CLASS(take_digit(&rest, sizes.classes_W), W);
    pixel.d[3] = PIXEL_OF_CLASS(take_digit(&rest, sizes.classes_H), H);
    pixel.d[2] = PIXEL_OF_CLASS(rest, D);
    s64 correction = 0;
    for (u32 tap = 0; tap < TAPS; ++tap) {
      Position from = pixel;
      correction += find_source(sizes, &from, tap, BACKWARD) ? sums[tap * LANES] : 0;
    }
    ADDRESS(s64, table)[(s64)n * sizes.filters + group_id()] = correction;
  }
}
