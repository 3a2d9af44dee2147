// Joins the results of groups that shared the keys of a row. Each part is VALUE_SIZE channels and then its log-sum-exp.
// A thread takes one element of dst.

KERNEL(THREADS) sdpa_join(const Sizes sizes, BUFFER(parts), BUFFER(dst), BUFFER(log_sum_exp) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  GLOBAL const float* parts = ADDRESS(float, parts) + flat_offset(at) * (s64)sizes.splits * (VALUE_SIZE + 1);

  float peak = -INFINITY;
  for (index_t n = 0; n < sizes.splits; ++n) peak = fmax(peak, parts[n * (VALUE_SIZE + 1) + VALUE_SIZE]);
  if (peak == -INFINITY) peak = 0;
  float total = 0;
  float x = 0;
  for (index_t n = 0; n < sizes.splits; ++n, parts += VALUE_SIZE + 1) {
    const float weight = exp(parts[VALUE_SIZE] - peak);
    total += weight;
    x += weight * parts[at.d[3]];
  }
  x = total == 0 ? 0 : x / total;

  if (HAS_LOG_SUM_EXP && at.d[3] == 0) ADDRESS(float, log_sum_exp)[flat_offset(at)] = peak + log(total);
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  apply_epilogue(&epilogue, &x, at, 0);
  ADDRESS(DST_T, dst)[dst_offset(at)] = NARROW(DST_T, x);
}
