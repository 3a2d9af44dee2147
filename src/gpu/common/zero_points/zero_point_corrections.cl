// Makes the table that zero_points.h subtracts: for each class of pixels and each channel of dst, the sum of the
// weights times the zero points of src, over the taps that meet the image. A group takes FILTERS channels of dst, and
// LANES threads one tap of each. VEC neighbours along the channels of src share their zero point.
#include "gpu/common/codegen/prefetch.h"
#include "gpu/common/codegen/window.h"

#define THREADS (FILTERS * TAPS * LANES)

// Returns a pixel of this class along one axis. It is the inverse of border_class.
#define PIXEL_OF_CLASS(number, axis) \
  pixel_of_class(number, sizes.first_##axis + (BACKWARD ? STRIDE_##axis : 1), sizes.end_##axis)
FUNC index_t pixel_of_class(index_t number, index_t classes_before_end, index_t end) {
  return number < classes_before_end ? number : number - classes_before_end + end;
}

KERNEL(THREADS)
zero_point_corrections(const Sizes sizes, BUFFER(weights), BUFFER(src_zero), BUFFER(weights_zero), BUFFER(table)) {
  SHARED s64 sums[THREADS];
  const index_t first_filter = group_id() * FILTERS;
  uindex_t group = min(first_filter + (index_t)(local_id() / (TAPS * LANES)), sizes.filters - 1);
  const index_t own = take_digit(&group, sizes.dst_channels);
  const u32 own_tap = local_id() / LANES % TAPS;
#define WEIGHTS_FROM(c) \
  (ADDRESS(WEIGHTS_T, weights) + weights_offset(weight_at(group, BACKWARD ? c : own, BACKWARD ? own : c, own_tap)))
  const index_t first_channel = local_id() % LANES * VEC;
  prefetch_to_l2(WEIGHTS_FROM(first_channel));
  // The next kernel relies on this wait coming before it is admitted.
  await_previous_kernel();

#ifdef WEIGHTS_ZERO_T
  const s64 weights_zero_point = *ADDRESS(WEIGHTS_ZERO_T, weights_zero);
#else
  const s32 weights_zero_point = 0;
#endif
  s64 sum = 0;
#pragma unroll 8
  for (index_t c = first_channel; c < sizes.src_channels; c += LANES * VEC) {
    const Position channel = {{0, (index_t)group * sizes.src_channels + c}};
    const Pack pack = load_pack(WEIGHTS_FROM(c), VEC);
    s32 part = 0;
    UNROLL
    for (int i = 0; i < VEC; ++i) part += (WEIGHTS_T)(pack.word[i / 4] >> i % 4 * 8);
    sum += (s64)ADDRESS(SRC_ZERO_T, src_zero)[src_zero_offset(channel)] * (part - VEC * weights_zero_point);
  }
  sums[local_id()] = sum;
  group_barrier();
  if (local_id() % LANES == 0) {
    UNROLL
    for (int lane = 1; lane < LANES; ++lane) sum += sums[local_id() + lane];
    sums[local_id()] = sum;
  }
  group_barrier();

  const u32 filter = local_id() % FILTERS;
  if (first_filter + (index_t)filter >= sizes.filters) return;
  for (index_t n = local_id() / FILTERS; n < sizes.classes; n += THREADS / FILTERS) {
    uindex_t rest = n;
    Position pixel = {{0}};
    pixel.d[4] = PIXEL_OF_CLASS(take_digit(&rest, sizes.classes_W), W);
    pixel.d[3] = PIXEL_OF_CLASS(take_digit(&rest, sizes.classes_H), H);
    pixel.d[2] = PIXEL_OF_CLASS(rest, D);
    s64 correction = 0;
    for (u32 tap = 0; tap < TAPS; ++tap) {
      Position from = pixel;
      correction += find_source(sizes, &from, tap, BACKWARD) ? sums[(filter * TAPS + tap) * LANES] : 0;
    }
    const s64 entry = (s64)n * sizes.filters + first_filter + filter;
    ADDRESS(s64, table)[entry] = correction;
    ADDRESS(s32, table)[2 * (s64)sizes.classes * sizes.filters + entry] = (s32)correction;
  }
}
