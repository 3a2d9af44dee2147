// LRN in any layout. A thread takes RUN neighbouring channels of a pixel, in vectors of VEC, and finds the rest of
// their windows in the cache.
//
// The backward pass takes two launches. The first STORES_FLOWS, which are x * dy * W^(-beta - 1), and the second sums
// those over each window.

// The loop over a window's channels is unrolled up to this reach. Beyond it, the loop ends with the channels.
#define SHORT_REACH 8

// A run is either all padding or has none.
#define READ_RUN(T, x, data, name, at) \
  UNROLL                               \
  for (int i = 0; i < RUN; i += VEC) LOAD(T, x + i, data + name##_offset(moved(at, 1, i)), VEC)
#define WRITE_RUN(T, x, name, at) \
  UNROLL                          \
  for (int i = 0; i < RUN; i += VEC) STORE(T, ADDRESS(T, name) + name##_offset(moved(at, 1, i)), x + i, VEC)

#define EACH_NEIGHBOUR_ALONG(axis, reach, size)                                          \
  for (near.d[axis] = (reach) == 0 ? at.d[axis] : max(at.d[axis] - (reach), (index_t)0); \
       near.d[axis] <= ((reach) == 0 ? at.d[axis] : min(at.d[axis] + (reach), (size)-1)); ++near.d[axis])

// Defines sum_NAME, which adds term(value) over the window of each channel of a run.
#define DEFINE_WINDOW_SUMS(T, name, term)                                                                           \
  FUNC void sum_##name(const Sizes sizes, float* sums, GLOBAL const T* data, Position at) {                         \
    Position near = at;                                                                                             \
    EACH_NEIGHBOUR_ALONG(2, REACH_2, sizes.size_2)                                                                  \
    EACH_NEIGHBOUR_ALONG(3, REACH_3, sizes.size_3) EACH_NEIGHBOUR_ALONG(4, REACH_4, sizes.size_4) {                 \
      float own[RUN];                                                                                               \
      READ_RUN(T, own, data, name, near);                                                                           \
      UNROLL                                                                                                        \
      for (int i = 0; i < RUN; ++i) add_within_reach(sums, term(own[i]), i);                                        \
      for (index_t step = 1; step <= REACH_1 && (REACH_1 <= SHORT_REACH || step < sizes.size_1); ++step) {          \
        const index_t last = RUN - 1 + step;                                                                        \
        const float before = at.d[1] >= step ? READ(T, data, name##_offset(moved(near, 1, -step))) : 0;             \
        const float after = at.d[1] + last < sizes.size_1 ? READ(T, data, name##_offset(moved(near, 1, last))) : 0; \
        add_within_reach(sums, term(before), -step);                                                                \
        add_within_reach(sums, term(after), last);                                                                  \
      }                                                                                                             \
    }                                                                                                               \
  }

// Adds a term to the sums whose windows have its channel, which counts from the run's first.
FUNC void add_within_reach(float* sums, float term, index_t channel) {
  UNROLL
  for (int i = 0; i < RUN; ++i) {
    if (channel >= i - REACH_1 && channel <= i + REACH_1) sums[i] += term;
  }
}

FUNC float square(float x) { return x * x; }
FUNC float itself(float x) { return x; }
DEFINE_WINDOW_SUMS(INPUT_T, input, square)
DEFINE_WINDOW_SUMS(f32, flows, itself)

// In the forward pass, `input` is src.
KERNEL(THREADS)
lrn(const Sizes sizes, BUFFER(src), BUFFER(input), BUFFER(flows), BUFFER(dst), float weight, float beta,
    float k EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  float results[RUN] = {0};
  if (!is_padding(at)) {
    float x[RUN];
    float bases[RUN] = {0};
    READ_RUN(INPUT_T, x, ADDRESS(INPUT_T, input), input, at);
    if (BACKWARD) READ_RUN(SRC_T, results, ADDRESS(SRC_T, src), src, at);
    sum_input(sizes, bases, ADDRESS(INPUT_T, input), at);
    UNROLL
    for (int i = 0; i < RUN; ++i) {
      bases[i] = k + weight * bases[i];
      if (!BACKWARD) results[i] = x[i];
    }
    if (beta == 0.75f) {
      UNROLL
      for (int i = 0; i < RUN; ++i) results[i] *= rsqrt(bases[i]) * rsqrt(quick_inverse(rsqrt(bases[i])));
    } else {
      UNROLL
      for (int i = 0; i < RUN; ++i) results[i] *= pow(bases[i], -beta);
    }

    if (STORES_FLOWS) {
      UNROLL
      for (int i = 0; i < RUN; ++i) results[i] = divide_by_scale(x[i] * results[i], bases[i]);
      WRITE_RUN(f32, results, flows, at);
      return;
    }
    if (BACKWARD) {
      float sums[RUN] = {0};
      sum_flows(sizes, sums, ADDRESS(f32, flows), at);
      UNROLL
      for (int i = 0; i < RUN; ++i) results[i] -= 2 * weight * beta * x[i] * sums[i];
    }
    const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
    apply_epilogue(&epilogue, results, at, 0);
  }
  if (!STORES_FLOWS) WRITE_RUN(DST_T, results, dst, at);
}
