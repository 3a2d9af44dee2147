// Computes dst = steps(src) for integers, exactly and in any layouts. A thread takes one element. The host generates
// APPLY_STEPS, which changes x, and OPERAND_PARAMETERS.
#include "common/formulas/integer_steps.h"

KERNEL(THREADS) elementwise_s32(const Sizes sizes, BUFFER(src), BUFFER(dst) OPERAND_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  s64 x = 0;
  if (!is_padding(at)) {
    x = ADDRESS(SRC_T, src)[src_offset(at)];
    APPLY_STEPS
  }
  ADDRESS(DST_T, dst)[dst_offset(at)] = JOIN(saturate_, DST_T)(x);
}
