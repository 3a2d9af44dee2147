// Adds the slices of a parallel split in a fixed order, and finishes the sums. LANES threads share each vector of
// results, and take its slices in turn, with the loads of AT_ONCE in flight together.
#define VECS (THREADS / LANES)
#define WIDTH (ACCUMULATOR_SETS * RESULT_VEC)

KERNEL(THREADS) join_slices(const Sizes sizes RESULT_PARAMETERS) {
  const Results results = RESULTS_FROM_PARAMETERS;
  const u32 lane = local_id() / VECS;
  const uindex_t number = (uindex_t)group_id() * VECS + local_id() % VECS;
  const Position at = position_of(number);
  admit_next_kernel();  // This kernel is short, so the next should be ready.
  await_previous_kernel();

  float x[VALUES * RESULT_VEC] = {0};
  if (number < sizes.count && !is_padding(at)) {
    NO_UNROLL
    for (u32 first = lane; first < results.slices; first += AT_ONCE * LANES) {
      float parts[AT_ONCE][WIDTH];
      UNROLL
      for (int n = 0; n < AT_ONCE; ++n)
        load_partial(&results, parts[n], at, min(first + n * LANES, results.slices - 1));
      UNROLL
      for (int i = 0; i < AT_ONCE * WIDTH; ++i)
        x[i % WIDTH] += first + i / WIDTH * LANES < results.slices ? parts[i / WIDTH][i % WIDTH] : 0;
    }
  }
#if LANES > 1
  SHARED float smem[WIDTH][THREADS];
  UNROLL
  for (int i = 0; i < WIDTH; ++i) smem[i][local_id()] = x[i];
  group_barrier();
  for (int other = 1; other < LANES && lane == 0; ++other) {
    UNROLL
    for (int i = 0; i < WIDTH; ++i) x[i] += smem[i][local_id() + other * VECS];
  }
#endif
  if (number < sizes.count && lane == 0) finish_sums(&results, x, at, 0, 0);
}
