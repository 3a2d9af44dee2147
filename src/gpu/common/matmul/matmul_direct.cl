// Matrix products of any shape, layout and type, with a thread for each result.
#include "gpu/common/gemm/exact_sums.h"

#define TOTALS (LONG_SUMS * 2)

KERNEL(THREADS)
matmul_direct(const Sizes sizes, BUFFER(src), BUFFER(src1), BUFFER(weights), BUFFER(weights1), BUFFER(src_zero),
              BUFFER(weights_zero) RESULT_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = result_at(global_id());
  Position in_src = at;
  Position in_weights = at;
  Accumulator sum[2] = {0};
  DECLARE_TOTALS(totals, TOTALS);
  for (index_t k = 0; k < sizes.size_k && !is_padding(at); ++k) {
    in_src.d[COLUMN_AXIS] = in_weights.d[ROW_AXIS] = k;
    const Accumulator x = SRC_VALUE(src, in_src);
    const Accumulator w = WEIGHTS_VALUE(weights, in_weights);
    sum[0] += x * w;
#if IS_DUAL
    sum[1] += x * WIDEN(WEIGHTS1_T, ADDRESS(WEIGHTS1_T, weights1)[weights1_offset(in_weights)]);
#elif IS_COMPLEX
    const Accumulator y = SRC_SIGN * SRC_VALUE(src1, in_src);
    const Accumulator v = WEIGHTS_SIGN * WEIGHTS_VALUE(weights1, in_weights);
    sum[0] -= y * v;
    sum[1] += x * v + y * w;
#endif
    CARRY_IF_DUE(totals, sum, TOTALS, k);
  }
  ADD_TOTALS(totals, sum, TOTALS);
  const Results results = RESULTS_FROM_PARAMETERS;
#if STORE_SUM
  results.out0[out0_offset(at)] = saturate_s32(sum[0]);
#else
  float x[VALUES + 1] = {(float)sum[0], (float)sum[1]};
  finish_sums(&results, x, at, 0, 0);
#endif
}
