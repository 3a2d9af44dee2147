// Adds the parts {2, channels} of two sums over each channel in a fixed order. WIDTH channels have a group, whose
// threads take the parts in turn. The totals replace the first part, and go to the tensors `first` and `second`.
//
// If CENTRED, they become the mean and the variance of `members` values, about the pivots after the last part. If the
// forward pass's variance is given, the second sum is divided by the deviation.
#include "gpu/common/reduce/lanes.h"
#include "gpu/common/reduce/normalization.h"

#define TAKERS (THREADS / WIDTH)

KERNEL(THREADS)
join_channels(const Sizes sizes, BUFFER(sums), BUFFER(first), BUFFER(second), BUFFER(variance), u32 parts,
              float members, float epsilon) {
  SHARED float smem[2][THREADS];
  const index_t channel = (index_t)group_id() * WIDTH + local_id() % WIDTH;
  GLOBAL float* sums = ADDRESS(float, sums) + channel;
  await_previous_kernel();

  float a = 0;
  float b = 0;
#pragma unroll 8
  for (u32 part = local_id() / WIDTH; part < (channel < sizes.channels ? parts : 0); part += TAKERS) {
    a += sums[part * (2 * (s64)sizes.channels)];
    b += sums[part * (2 * (s64)sizes.channels) + sizes.channels];
  }
  smem[0][local_id()] = a;
  smem[1][local_id()] = b;
  group_barrier();
  if (local_id() >= WIDTH || channel >= sizes.channels) return;
  a = combine_in_smem(smem[0] + local_id(), TAKERS, WIDTH, REDUCE_SUM);
  b = combine_in_smem(smem[1] + local_id(), TAKERS, WIDTH, REDUCE_SUM);

  Position at = {{0}};
  at.d[CHANNEL_AXIS] = channel;
  if (CENTRED) {
    const float excess = a / members;
    a = sums[parts * (2 * (s64)sizes.channels)] + excess;
    b = rectify(b / members - excess * excess);
  }
#ifdef VARIANCE_T
  b *= inverse_root(VALUE_AT(f32, variance, at), epsilon);
#endif
  sums[0] = a;
  sums[sizes.channels] = b;
#ifdef FIRST_T
  ADDRESS(FIRST_T, first)[first_offset(at)] = NARROW(FIRST_T, a);
#endif
#ifdef SECOND_T
  ADDRESS(SECOND_T, second)[second_offset(at)] = NARROW(SECOND_T, b);
#endif
}
