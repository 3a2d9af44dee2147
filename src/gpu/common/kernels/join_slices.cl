// Adds the slices of a parallel split in a fixed order, and finishes the sums. LANES threads share each run of
// results, and take its slices in turn.
#define RUNS (THREADS / LANES)
#define WIDTH (SUMS * RESULT_RUN)

KERNEL(THREADS) join_slices(s64 count RESULT_PARAMETERS) {
  const Results results = RESULTS_FROM_PARAMETERS;
  const u32 lane = local_id() / RUNS;
  const uindex_t number = (uindex_t)group_id() * RUNS + local_id() % RUNS;
  const Position at = position_of(number);
  admit_next_kernel();  // this one is short, so the next should be ready
  await_previous_kernel();

  float x[VALUES * RESULT_RUN] = {0};
  if (number < count && !is_padding(at)) {
#pragma unroll 8
    for (u32 slice = lane; slice < results.slices; slice += LANES) add_partial(&results, x, at, slice);
  }
#if LANES > 1
  SHARED float mail[WIDTH][THREADS];
  UNROLL
  for (int i = 0; i < WIDTH; ++i) mail[i][local_id()] = x[i];
  group_barrier();
  for (int other = 1; other < LANES && lane == 0; ++other) {
    UNROLL
    for (int i = 0; i < WIDTH; ++i) x[i] += mail[i][local_id() + other * RUNS];
  }
#endif
  if (number < count && lane == 0) finish_sums(&results, x, at, 0, 0);
}
