// Resampling, forward or BACKWARD, in any layout. A thread takes VEC neighbours of dst along AXIS. If SHARES_PIXEL,
// they are channels that are one vector of src as well.
//
// Places are counted in units of 1 / (2 * outputs) of an input, so that they are whole numbers.

typedef struct {
  Divisor twice_inputs, twice_outputs;
} Scale;

// An output reads its low input with the weight 1 - share, and the next one with the weight `share`.
typedef struct {
  index_t low;
  float share;
} Taps;

FUNC Taps taps_of(Scale s, index_t output) {
  const index_t unit = s.twice_outputs.value;
  const index_t inputs = s.twice_inputs.value / 2;
  const index_t place = (2 * output + 1) * inputs;
  uindex_t low = LINEAR ? min(max(place - unit / 2, (index_t)0), (inputs - 1) * unit) : place;
  const index_t rest = take_digit(&low, s.twice_outputs);
  const Taps taps = {(index_t)low, LINEAR ? (float)rest / unit : 0};
  return taps;
}

// A Run is the indices of src, along one axis, from which an index of dst is made.
typedef struct {
  index_t own, begin, end;
  Scale scale;
  Taps taps;
} Run;

// Returns the first output whose centre lies at least this many half inputs from the edge.
FUNC index_t first_output(Scale s, index_t halves) {
  const index_t outputs = s.twice_outputs.value / 2;
  return min(
      (index_t)quotient(max(halves * outputs + (index_t)s.twice_inputs.value / 2 - 1, (index_t)0), s.twice_inputs),
      outputs);
}

FUNC Run run_of(Scale s, index_t own, const bool is_resized) {
  Run run = {own, own, own + 1, s, {own, 0}};
  if (is_resized && BACKWARD) {
    run.begin = first_output(s, 2 * own - LINEAR);
    run.end = first_output(s, 2 * own + 2 + LINEAR);
  } else if (is_resized) {
    run.taps = taps_of(s, own);
    run.begin = run.taps.low;
    run.end = run.begin + 1 + LINEAR;
  }
  return run;
}

FUNC float weight_in(Run run, index_t index, const bool is_resized) {
  if (!LINEAR || !is_resized) return 1;
  const Taps taps = BACKWARD ? taps_of(run.scale, index) : run.taps;
  const index_t input = BACKWARD ? run.own : index;
  return input == taps.low ? 1 - taps.share : input == taps.low + 1 ? taps.share : 0;
}

#define LOADED (SHARES_PIXEL ? VEC : 1)
#define RUN_ALONG(name, axis, x)                                                \
  const Scale name##_scale = {sizes.twice_inputs_##x, sizes.twice_outputs_##x}; \
  const Run name = run_of(name##_scale, at.d[axis], RESIZES_##x)
// A weight of 0 marks an input that may not exist.
#define EACH_IN(run, axis, x, weight)                                    \
  for (from.d[axis] = run.begin; from.d[axis] < run.end; ++from.d[axis]) \
    if ((weight = weight_in(run, from.d[axis], RESIZES_##x)) != 0)

FUNC void blend(const Sizes sizes, float* x, GLOBAL const SRC_T* src, Position at) {
  RUN_ALONG(depths, 2, D);
  RUN_ALONG(heights, 3, H);
  RUN_ALONG(widths, 4, W);
  Position from = at;
  float depth_weight;
  float height_weight;
  float width_weight;
  EACH_IN(depths, 2, D, depth_weight) EACH_IN(heights, 3, H, height_weight) {
    float line[LOADED] = {0};
    EACH_IN(widths, 4, W, width_weight) {
      float value[LOADED];
      LOAD(SRC_T, value, src + src_offset(from), LOADED);
      UNROLL
      for (int i = 0; i < LOADED; ++i) line[i] += width_weight * value[i];
    }
    UNROLL
    for (int i = 0; i < LOADED; ++i) x[i] += depth_weight * height_weight * line[i];
  }
}

KERNEL(THREADS) resampling(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  float x[VEC] = {0};
  if (!is_padding(at)) {
    UNROLL
    for (int i = 0; i < VEC; i += LOADED) blend(sizes, x + i, ADDRESS(SRC_T, src), moved(at, AXIS, i));
    const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
    apply_epilogue(&epilogue, x, at, 0);
  }
  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
}
