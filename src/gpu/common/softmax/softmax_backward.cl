// The gradient of softmax, or of its LOGARITHM, from the gradient `src` and the forward pass's `result`.
#include "gpu/common/reduce/rows.h"

KERNEL(THREADS) softmax_backward(const Sizes sizes, BUFFER(src), BUFFER(dst), BUFFER(result) EPILOGUE_PARAMETERS) {
  SHARED float smem[LANES_SMEM];
  const Row row = row_at(sizes, group_id());
  await_previous_kernel();
  KEEP_ROW(SRC_T, src, row);
  KEEP_ROW(RESULT_T, result, row);
  float x[VEC];
  float y[VEC];

  BEGIN_ROW_SUMS(own, 1);
  EACH_CHUNK(c) {
    READ_CHUNK(SRC_T, x, src, row, c);
    READ_CHUNK(RESULT_T, y, result, row, c);
    UNROLL
    for (int i = 0; i < VEC; ++i) own[0] += LOGARITHM ? x[i] : x[i] * y[i];
    CARRY_ROW_SUMS(own, 1, c);
  }
  END_ROW_SUMS(own, 1);
  const float sum = combine_lanes(smem, own[0], LANES, REDUCE_SUM);

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  EACH_CHUNK(c) {
    READ_CHUNK(SRC_T, x, src, row, c);
    READ_CHUNK(RESULT_T, y, result, row, c);
    UNROLL
    for (int i = 0; i < VEC; ++i) x[i] = LOGARITHM ? x[i] - exp(y[i]) * sum : y[i] * (x[i] - sum);
    finish_chunk(&epilogue, ADDRESS(DST_T, dst), row, c, x);
  }
}
