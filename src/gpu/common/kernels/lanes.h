// Sums and maxima over neighbouring threads of a group, in a fixed order.

FUNC float combine(float a, float b, const bool maximum) { return maximum ? fmax(a, b) : a + b; }

// Combines `count` values that lie `step` apart.
FUNC float combine_mail(IN_SHARED const float* mail, const int count, const int step, const bool maximum) {
  float value = mail[0];
  UNROLL
  for (int i = 1; i < count; ++i) value = combine(value, mail[i * step], maximum);
  return value;
}

// The floats of shared memory for one call of combine_lanes. They are free again after the next call.
#define LANES_MAIL (2 * THREADS)

// Gives each of `lanes` neighbours, a power of two, the result for them all. Every thread of the group calls it.
FUNC float combine_lanes(IN_SHARED float* mail, float value, const int lanes, const bool maximum) {
  const u32 id = local_id();
#ifdef WARP
  const int near = min(lanes, WARP);
  UNROLL
  for (int distance = 1; distance < near; distance *= 2) value = combine(value, swap_in_warp(value, distance), maximum);
#else
  const int near = min(lanes, 16);
  if (lanes == 1) return value;
  mail[THREADS + id] = value;
  group_barrier();
  value = combine_mail(mail + THREADS + id / near * near, near, 1, maximum);
#endif
  if (lanes == near) return value;
  if (id % near == 0) mail[id / near] = value;
  group_barrier();
  return combine_mail(mail + id / lanes * (lanes / near), lanes / near, 1, maximum);
}
