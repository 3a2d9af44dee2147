// Resampling, forward or BACKWARD, in any layout. A thread takes VEC neighbours of dst along AXIS. If SHARES_PIXEL,
// they are channels that are one vector of src as well. It does so for PLANES channels, which lie sizes.plane_step
// apart and share the work of finding the inputs.
#include "gpu/common/resampling/taps.h"

#define LOADED (SHARES_PIXEL ? VEC : 1)

#if BACKWARD

// A Run is the outputs, along one axis, that may read an input.
typedef struct {
  index_t input, begin, end;
  Scale scale;
} Run;

// Returns the first output whose centre lies at least this many half inputs from the edge.
FUNC index_t first_output(Scale s, index_t halves) {
  const index_t outputs = s.twice_outputs.value / 2;
  return min(
      (index_t)quotient(max(halves * outputs + (index_t)s.twice_inputs.value / 2 - 1, (index_t)0), s.twice_inputs),
      outputs);
}

FUNC Run run_of(Scale s, index_t input, const bool is_resized) {
  const Run run = {input, is_resized ? first_output(s, 2 * input - LINEAR) : input,
                   is_resized ? first_output(s, 2 * input + 2 + LINEAR) : input + 1, s};
  return run;
}

FUNC float weight_in(Run run, index_t output, const bool is_resized) {
  if (!LINEAR || !is_resized) return 1;
  const Taps taps = taps_of(run.scale, output);
  return run.input == taps.low ? 1 - taps.share : run.input == taps.low + 1 ? taps.share : 0;
}

#define RUN_ALONG(name, axis, x)             \
  const Scale name##_scale = SCALE_ALONG(x); \
  const Run name = run_of(name##_scale, at.d[axis], RESIZES_##x)
// A weight of 0 marks an output that does not read this input.
#define EACH_IN(run, axis, x, weight)                                    \
  for (from.d[axis] = run.begin; from.d[axis] < run.end; ++from.d[axis]) \
    if ((weight = weight_in(run, from.d[axis], RESIZES_##x)) != 0)

// Adds up the gradients of a pixel. Those of each plane lie VEC apart in x.
FUNC void blend(const Sizes sizes, float* x, GLOBAL const SRC_T* src, Position at) {
  RUN_ALONG(depths, 2, D);
  RUN_ALONG(heights, 3, H);
  RUN_ALONG(widths, 4, W);
  Position from = at;
  float depth_weight;
  float height_weight;
  float width_weight;
  EACH_IN(depths, 2, D, depth_weight) EACH_IN(heights, 3, H, height_weight) {
    float line[PLANES][LOADED] = {{0}};
    EACH_IN(widths, 4, W, width_weight) {
      UNROLL
      for (int plane = 0; plane < PLANES; ++plane) {
        float value[LOADED];
        LOAD(SRC_T, value, src + src_offset(moved(from, 1, plane * sizes.plane_step)), LOADED);
        UNROLL
        for (int i = 0; i < LOADED; ++i) line[plane][i] += width_weight * value[i];
      }
    }
    UNROLL
    for (int n = 0; n < PLANES * LOADED; ++n)
      x[n / LOADED * VEC + n % LOADED] += depth_weight * height_weight * line[n / LOADED][n % LOADED];
  }
}

#else

// Blends the inputs of a pixel, which are the corners of a box. The results of each plane lie VEC apart in x.
FUNC void blend(const Sizes sizes, float* x, GLOBAL const SRC_T* src, Position at) {
  const Scale scales[3] = {SCALE_ALONG(D), SCALE_ALONG(H), SCALE_ALONG(W)};
  const int resized_axes = RESIZES_D + 2 * RESIZES_H + 4 * RESIZES_W;
  float shares[3] = {0};
  index_t steps[3] = {0};
  UNROLL
  for (int d = 0; d < 3; ++d) {
    if ((resized_axes >> d & 1) == 0) continue;
    const Taps taps = taps_of(scales[d], at.d[2 + d]);
    at.d[2 + d] = taps.low;
    // An input whose weight is 0 may not exist, or be infinite. So the low one then counts twice by half.
    steps[d] = taps.share != 0;
    shares[d] = LINEAR && taps.share == 0 ? 0.5f : taps.share;
  }
  // A bit of `corner` tells whether it takes the next input along an axis.
  UNROLL
  for (int corner = 0; corner < (LINEAR ? 8 : 1); ++corner) {
    if ((corner & ~resized_axes) != 0) continue;
    Position from = moved(at, 1, -at.d[1]);
    float weight = 1;
    UNROLL
    for (int d = 0; d < 3; ++d) {
      from.d[2 + d] += (corner >> d & 1) * steps[d];
      weight *= (corner >> d & 1) != 0 ? shares[d] : 1 - shares[d];
    }
    UNROLL
    for (int plane = 0; plane < PLANES; ++plane) {
      const Position channel = {{0, at.d[1] + plane * sizes.plane_step}};
      GLOBAL const SRC_T* image = src + src_offset(channel);
      float value[LOADED];
      LOAD(SRC_T, value, image + src_offset(from), LOADED);
      UNROLL
      for (int i = 0; i < LOADED; ++i) x[plane * VEC + i] += weight * value[i];
    }
  }
}

#endif

KERNEL(THREADS) resampling(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position first = position_of(global_id());
  float x[PLANES * VEC] = {0};
  UNROLL
  for (int i = 0; i < VEC; i += LOADED) {
    if (!is_padding(first)) blend(sizes, x + i, ADDRESS(SRC_T, src), moved(first, AXIS, i));
  }
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  UNROLL
  for (int plane = 0; plane < PLANES; ++plane) {
    const Position at = moved(first, 1, plane * sizes.plane_step);
    if (!is_padding(first)) apply_epilogue(&epilogue, x + plane * VEC, at, 0);
    STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x + plane * VEC, VEC);
  }
}
