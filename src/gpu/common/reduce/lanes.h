// Sums and maxima over neighbouring threads of a group, in a fixed order.

#define REDUCE_SUM 0
#define REDUCE_MAX 1

FUNC float combine(float a, float b, const int operation) { return operation == REDUCE_MAX ? fmax(a, b) : a + b; }

// Combines `count` values that lie `step` apart. It goes by blocks, since a long chain of sums loses digits.
FUNC float combine_in_smem(IN_SHARED const float* smem, const int count, const int step, const int operation) {
  float all = 0;
  UNROLL
  for (int first = 0; first < count; first += 16) {
    float block = smem[first * step];
    UNROLL
    for (int i = first + 1; i < min(first + 16, count); ++i) block = combine(block, smem[i * step], operation);
    all = first == 0 ? block : combine(all, block, operation);
  }
  return all;
}

// One call of combine_lanes needs this many floats of shared memory. They are free again after the next call.
#define LANES_SMEM (2 * THREADS)

// Gives each of `lanes` neighbours, a power of two, the result for them all. Every thread of the group calls it.
FUNC float combine_lanes(IN_SHARED float* smem, float value, const int lanes, const int operation) {
  int span = 1;  // This many threads already have the same value.
#ifdef WARP
  UNROLL
  for (; span < min(lanes, WARP); span *= 2) value = combine(value, swap_in_warp(value, span), operation);
#endif
  UNROLL
  for (; span < lanes; smem += THREADS / span, span *= 16) {
    const int count = min(lanes / span, 16);
    if (local_id() % span == 0) smem[local_id() / span] = value;
    group_barrier();
    value = combine_in_smem(smem + local_id() / (span * count) * count, count, 1, operation);
  }
  return value;
}
