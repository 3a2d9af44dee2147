// Softmax along AXIS in any layout. LANES threads share a row of LENGTH values (PADDED_LENGTH in dst), and each takes
// RUN at a time. The second and third reading of a row come from the cache.

// Combines the values of a row's threads in a fixed order, and gives each of them the result.
FUNC float combine_lanes(IN_SHARED float* partial, float value, const bool maximum) {
  if (LANES == 1) return value;
  const u32 lane = local_id() % LANES;
  partial[local_id()] = value;
  for (u32 distance = LANES / 2; distance > 0; distance /= 2) {
    group_barrier();
    if (lane < distance) {
      const float other = partial[local_id() + distance];
      value = maximum ? fmax(value, other) : value + other;
      partial[local_id()] = value;
    }
  }
  group_barrier();
  return partial[local_id() - lane];
}

KERNEL(THREADS) softmax(BUFFER(src), BUFFER(dst), s64 count EPILOGUE_PARAMETERS) {
  SHARED float partial[2][THREADS];
  await_previous_kernel();
  GLOBAL const SRC_T* src = ADDRESS(SRC_T, src);
  const u64 number = (u64)group_id() * (THREADS / LANES) + local_id() / LANES;
  const Position row = position_of(number);
  const bool exists = number < count;
  const index_t first = local_id() % LANES * RUN;
  const index_t length = exists && !is_padding(row) ? LENGTH : 0;
  float x[RUN];

  float peak = -INFINITY;
  for (index_t j = first; j < length; j += LANES * RUN) {
    LOAD(SRC_T, x, src + src_offset(moved(row, AXIS, j)), RUN);
    UNROLL
    for (int i = 0; i < RUN; ++i) peak = fmax(peak, x[i]);
  }
  peak = combine_lanes(partial[0], peak, true);

  float sum = 0;
  for (index_t j = first; j < length; j += LANES * RUN) {
    LOAD(SRC_T, x, src + src_offset(moved(row, AXIS, j)), RUN);
    UNROLL
    for (int i = 0; i < RUN; ++i) sum += exp(x[i] - peak);
  }
  sum = combine_lanes(partial[1], sum, false);

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  const float norm = LOGARITHM ? log(sum) : 1 / sum;
  for (index_t j = first; exists && j < PADDED_LENGTH; j += LANES * RUN) {
    const Position at = moved(row, AXIS, j);
    UNROLL
    for (int i = 0; i < RUN; ++i) x[i] = 0;
    if (j < length) {
      LOAD(SRC_T, x, src + src_offset(at), RUN);
      UNROLL
      for (int i = 0; i < RUN; ++i) x[i] = LOGARITHM ? (x[i] - peak) - norm : exp(x[i] - peak) * norm;
      apply_epilogue(&epilogue, x, at, 0);
    }
    STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, RUN);
  }
}
