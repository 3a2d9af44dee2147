// Softmax, or its LOGARITHM.
#include "gpu/common/reduce/rows.h"

// Values that are not there count as -infinity.
#define READ_LOGITS(x, row, c)       \
  READ_CHUNK(SRC_T, x, src, row, c); \
  UNROLL                             \
  for (int i = 0; i < VEC; ++i) x[i] = is_below(row, c, row.length) ? x[i] : -INFINITY

KERNEL(THREADS) softmax(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  SHARED float smem[2][LANES_SMEM];
  const Row row = row_at(sizes, group_id());
  admit_next_and_await_previous();
  KEEP_ROW(SRC_T, src, row);
  float x[VEC];

  float peak = -INFINITY;
  EACH_CHUNK(c) {
    READ_LOGITS(x, row, c);
    UNROLL
    for (int i = 0; i < VEC; ++i) peak = fmax(peak, x[i]);
  }
  peak = combine_lanes(smem[0], peak, LANES, REDUCE_MAX);

  BEGIN_ROW_SUMS(own, 1);
  float powers[KEPT][VEC];
  EACH_CHUNK(c) {
    READ_LOGITS(x, row, c);
    UNROLL
    for (int i = 0; i < VEC; ++i) own[0] += powers[c % KEPT][i] = exp(x[i] - peak);
    CARRY_ROW_SUMS(own, 1, c);
  }
  END_ROW_SUMS(own, 1);
  const float sum = combine_lanes(smem[1], own[0], LANES, REDUCE_SUM);

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  const float norm = LOGARITHM ? log(sum) : 1 / sum;
  EACH_CHUNK(c) {
    READ_LOGITS(x, row, c);
    UNROLL
    for (int i = 0; i < VEC; ++i) {
      x[i] = LOGARITHM ? (x[i] - peak) - norm : (IN_REGISTERS ? powers[c % KEPT][i] : exp(x[i] - peak)) * norm;
    }
    finish_chunk(&epilogue, ADDRESS(DST_T, dst), row, c, x);
  }
}
