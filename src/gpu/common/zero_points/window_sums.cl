// Makes what the zero point of a convolution's weights takes from each sum: that zero point times the sum of src under
// the window. LANES threads share the channels of one group, at one pixel of dst. The sum of the bytes is below 2^24,
// so a float holds it exactly.
#include "gpu/common/codegen/window.h"
#include "gpu/common/reduce/lanes.h"

KERNEL(THREADS) window_sums(const Sizes sizes, BUFFER(src), BUFFER(weights_zero), BUFFER(corrections)) {
  SHARED float smem[LANES_SMEM];
  const uindex_t number = global_id() / LANES;
  const bool exists = number < (uindex_t)sizes.count;
  const Position at = position_of(number);  // Its second coordinate is the group.
  await_previous_kernel();

  float sum = 0;
  for (u32 tap = 0; tap < TAPS && exists; ++tap) {
    Position from = at;
    if (!find_source(sizes, &from, tap, BACKWARD)) continue;
    for (index_t c = local_id() % LANES * VEC; c < sizes.src_channels; c += LANES * VEC) {
      from.d[1] = at.d[1] * sizes.src_channels + c;
      float x[VEC];
      LOAD(SRC_T, x, ADDRESS(SRC_T, src) + src_offset(from), VEC);
      UNROLL
      for (int i = 0; i < VEC; ++i) sum += x[i];
    }
  }
  sum = combine_lanes(smem, sum, LANES, REDUCE_SUM);
  if (exists && local_id() % LANES == 0)
    ADDRESS(s64, corrections)[number] = (s64)*ADDRESS(WEIGHTS_ZERO_T, weights_zero) * (s32)sum;
}
