// A thread draws four elements of dropout's mask. The first also writes the two values that the epilogue needs.
#include "common/formulas/dropout.h"

KERNEL(THREADS)
dropout_mask(const Sizes sizes, BUFFER(probability), BUFFER(seed), BUFFER(offset), BUFFER(mask), BUFFER(factor),
             BUFFER(dropped)) {
  await_previous_kernel();
  const index_t first = 4 * global_id();
  if (first >= sizes.count) return;
  const float p = dropout_probability(*ADDRESS(float, probability));
  if (first == 0) {
    *ADDRESS(float, factor) = 1 / (1 - p);
    *ADDRESS(float, dropped) = 0;
  }
  u32 words[4];
  dropout_words(words, first, *ADDRESS(SEED_T, seed), HAS_OFFSET ? *ADDRESS(s64, offset) : 0);
  UNROLL
  for (int i = 0; i < 4; ++i) {
    if (first + i < sizes.count) ADDRESS(u8, mask)[first + i] = words[i] > dropout_threshold(p);
  }
}
