// Sums and maxima over neighbouring threads of a group, in a fixed order.

FUNC float combine(float a, float b, const bool maximum) { return maximum ? fmax(a, b) : a + b; }

// Combines `count` values that lie `step` apart. It goes by blocks, since a long chain of sums loses digits.
FUNC float combine_mail(IN_SHARED const float* mail, const int count, const int step, const bool maximum) {
  float all = 0;
  UNROLL
  for (int first = 0; first < count; first += 16) {
    float block = mail[first * step];
    UNROLL
    for (int i = first + 1; i < min(first + 16, count); ++i) block = combine(block, mail[i * step], maximum);
    all = first == 0 ? block : combine(all, block, maximum);
  }
  return all;
}

// The floats of shared memory for one call of combine_lanes. They are free again after the next call.
#define LANES_MAIL (2 * THREADS)

// Gives each of `lanes` neighbours, a power of two, the result for them all. Every thread of the group calls it.
FUNC float combine_lanes(IN_SHARED float* mail, float value, const int lanes, const bool maximum) {
  int span = 1;  // threads that already have the same value
#ifdef WARP
  UNROLL
  for (; span < min(lanes, WARP); span *= 2) value = combine(value, swap_in_warp(value, span), maximum);
#endif
  UNROLL
  for (; span < lanes; mail += THREADS / span, span *= 16) {
    const int count = min(lanes / span, 16);
    if (local_id() % span == 0) mail[local_id() / span] = value;
    group_barrier();
    value = combine_mail(mail + local_id() / (span * count) * count, count, 1, maximum);
  }
  return value;
}
