// LRN in any layout. A thread takes one element, and finds its neighbours in the cache.
//
// The backward pass takes two launches. The first STORES_FLOWS, which are x * dy * W^(-beta - 1), and the second sums
// those over each window.

#define EACH_NEIGHBOUR_ALONG(axis, reach, size)                                          \
  for (near.d[axis] = (reach) == 0 ? at.d[axis] : max(at.d[axis] - (reach), (index_t)0); \
       near.d[axis] <= ((reach) == 0 ? at.d[axis] : min(at.d[axis] + (reach), (size)-1)); ++near.d[axis])
#define EACH_NEIGHBOUR                           \
  EACH_NEIGHBOUR_ALONG(1, REACH_1, sizes.size_1) \
  EACH_NEIGHBOUR_ALONG(2, REACH_2, sizes.size_2) \
  EACH_NEIGHBOUR_ALONG(3, REACH_3, sizes.size_3) EACH_NEIGHBOUR_ALONG(4, REACH_4, sizes.size_4)
#define VALUE(T, name, at) WIDEN(T, ADDRESS(T, name)[name##_offset(at)])

// In the forward pass, `input` is src.
KERNEL(THREADS)
lrn(const Sizes sizes, BUFFER(src), BUFFER(input), BUFFER(flows), BUFFER(dst), float weight, float beta,
    float k EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  Position near = at;
  float result = 0;
  if (!is_padding(at)) {
    float squares = 0;
    EACH_NEIGHBOUR squares += VALUE(INPUT_T, input, near) * VALUE(INPUT_T, input, near);
    const float base = k + weight * squares;
    const float x = VALUE(INPUT_T, input, at);
    result = VALUE(SRC_T, src, at) * (beta == 0.75f ? rsqrt(base) * rsqrt(sqrt(base)) : pow(base, -beta));
    if (STORES_FLOWS) {
      ADDRESS(float, flows)[flows_offset(at)] = x * result / base;
      return;
    }
    if (BACKWARD) {
      float sum = 0;
      EACH_NEIGHBOUR sum += ADDRESS(float, flows)[flows_offset(near)];
      result -= 2 * weight * beta * x * sum;
    }
    const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
    apply_epilogue(&epilogue, &result, at, 0);
  }
  if (!STORES_FLOWS) ADDRESS(DST_T, dst)[dst_offset(at)] = NARROW(DST_T, result);
}
