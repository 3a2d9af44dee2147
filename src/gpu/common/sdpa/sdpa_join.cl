// Joins the results of groups that shared the keys of a row. Each part is VALUE_SIZE channels and then its log-sum-exp.
// A thread takes one element of dst.

// The kernel's time is the latency of its loads, so those of this many parts are issued together.
#define PARTS_AT_ONCE 16

KERNEL(THREADS) sdpa_join(const Sizes sizes, BUFFER(parts), BUFFER(dst), BUFFER(log_sum_exp) EPILOGUE_PARAMETERS) {
  admit_next_kernel();  // This kernel is short, so the next should be ready.
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  GLOBAL const float* parts = ADDRESS(float, parts) + flat_offset(at) * (s64)sizes.splits * (VALUE_SIZE + 1);

  float peak = -INFINITY;
  float total = 0;
  float x = 0;
  for (index_t first = 0; first < sizes.splits; first += PARTS_AT_ONCE) {
    float logarithms[PARTS_AT_ONCE], values[PARTS_AT_ONCE];
    float new_peak = peak;
    UNROLL
    for (int i = 0; i < PARTS_AT_ONCE; ++i) {
      GLOBAL const float* part = parts + min(first + i, sizes.splits - 1) * (VALUE_SIZE + 1);
      const float logarithm = part[VALUE_SIZE];
      values[i] = part[at.d[3]];
      logarithms[i] = first + i < sizes.splits ? logarithm : -INFINITY;
      new_peak = fmax(new_peak, logarithm);
    }
    const float shift = new_peak == -INFINITY ? 0 : new_peak;
    const float correction = exp(peak - shift);
    peak = new_peak;
    total *= correction;
    x *= correction;
    UNROLL
    for (int i = 0; i < PARTS_AT_ONCE; ++i) {
      const float weight = exp(logarithms[i] - shift);
      total += weight;
      if (first + i < sizes.splits) x += weight * values[i];
    }
  }
  x = total == 0 ? 0 : x / total;

  if (HAS_LOG_SUM_EXP && at.d[3] == 0) ADDRESS(float, log_sum_exp)[flat_offset(at)] = peak + log(total);
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  apply_epilogue(&epilogue, &x, at, 0);
  ADDRESS(DST_T, dst)[dst_offset(at)] = NARROW(DST_T, x);
}
