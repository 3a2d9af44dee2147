// This is the device's side of gemm_output.hpp.

typedef struct {
  Epilogue epilogue;
  GLOBAL OUT0_T* out0;
  GLOBAL OUT1_T* out1;
  GLOBAL OUT2_T* out2;
  GLOBAL float* partials;  // Each slice that is kept has a plane for each accumulator set.
  s64 plane;
  u32 slices;
  u32 first_slice;  // This launch starts at this slice.
} Results;

#define RESULT_PARAMETERS                                                                                             \
  EPILOGUE_PARAMETERS, BUFFER(out0), BUFFER(out1), BUFFER(out2), BUFFER(partials), s64 partial_plane, u32 all_slices, \
      u32 first_slice
#define RESULTS_FROM_PARAMETERS                                                                    \
  {                                                                                                \
    EPILOGUE_FROM_PARAMETERS, ADDRESS(OUT0_T, out0), ADDRESS(OUT1_T, out1), ADDRESS(OUT2_T, out2), \
        ADDRESS(float, partials), partial_plane, all_slices, first_slice                           \
  }

FUNC u32 slices_at_once(const Results* r) { return IS_PARALLEL ? r->slices : 1; }

// Returns the first of K's `steps` that belongs to this slice of the launch.
FUNC u32 slice_start(const Results* r, u32 slice, u32 steps) {
  if (!IS_SERIAL && !IS_PARALLEL) return slice * steps;
  slice += r->first_slice;
  return steps / r->slices * slice + steps % r->slices * slice / r->slices;
}

FUNC GLOBAL float* partial_at(const Results* r, Position at, u32 slice, int sum) {
  const Sizes sizes = r->epilogue.sizes;
  return r->partials + (slice * ACCUMULATOR_SETS + sum) * r->plane + partial_offset(at);
}

FUNC void load_partial(const Results* r, float* x, Position at, u32 slice) {
  UNROLL
  for (int i = 0; i < ACCUMULATOR_SETS * RESULT_VEC; i += PARTIAL_VEC)
    load_f32(x + i, partial_at(r, at, slice, i / RESULT_VEC) + i % RESULT_VEC, PARTIAL_VEC);
}

// Adds the sums of a serial split's earlier slices.
FUNC void add_partial(const Results* r, float* x, Position at) {
  float earlier[ACCUMULATOR_SETS * RESULT_VEC];
  load_partial(r, earlier, at, 0);
  UNROLL
  for (int i = 0; i < ACCUMULATOR_SETS * RESULT_VEC; ++i) x[i] += earlier[i];
}

FUNC void store_partial(const Results* r, const float* x, Position at, u32 slice) {
  UNROLL
  for (int i = 0; i < ACCUMULATOR_SETS * RESULT_VEC; i += PARTIAL_VEC)
    store_f32(partial_at(r, at, slice, i / RESULT_VEC) + i % RESULT_VEC, x + i, PARTIAL_VEC);
}

// These tell whether this launch adds to the sums of an earlier one, and whether they are complete after it.
FUNC bool follows_a_slice(const Results* r) { return IS_SERIAL && r->first_slice > 0; }
FUNC bool ends_the_sums(const Results* r) { return IS_SERIAL ? r->first_slice + 1 == r->slices : !IS_PARALLEL; }

#define STORE_OUTPUT(n)                              \
  UNROLL                                             \
  for (int i = 0; i < RESULT_VEC; i += OUT##n##_VEC) \
  STORE(OUT##n##_T, r->out##n + out##n##_offset(moved(at, RESULT_AXIS, i)), x + n * RESULT_VEC + i, OUT##n##_VEC)

FUNC void store_results(const Results* r, const float* x, Position at) {
  const Sizes sizes = r->epilogue.sizes;
  STORE_OUTPUT(0);
#if OUTPUTS > 1
  STORE_OUTPUT(1);
#endif
#if OUTPUTS > 2
  STORE_OUTPUT(2);
#endif
}

// `at` lies in dst, or in its padding, which gets zeros.
FUNC void finish_sums(const Results* r, float* x, Position at, u32 slice, const float* held) {
  const Sizes sizes = r->epilogue.sizes;
  if (is_padding(at)) {
    UNROLL
    for (int i = 0; i < RESULT_VEC; ++i) x[i] = 0;
  } else {
    if (follows_a_slice(r)) add_partial(r, x, at);
    if (ends_the_sums(r)) {
      apply_epilogue(&r->epilogue, x, at, held);
    } else {
      store_partial(r, x, at, slice);
    }
  }
  if (ends_the_sums(r)) store_results(r, x, at);
}
