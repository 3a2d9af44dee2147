// Turns a sum of plain products into the sum with zero points. With SUMS_AS_BITS, the epilogue gets the bits of an s32
// in each float. With RAW_SUMS it also gives such bits back.
#pragma once

FUNC float corrected_sum(float plain, s64 correction) {
  const s64 sum = (SUMS_AS_BITS ? (s32)bits_of(plain) : (s32)plain) - correction;
  if (RAW_SUMS) return float_from_bits(saturate_s32(sum));
  // Most cards convert 64 bits slowly. The upper half matters only where a zero point lies far outside a byte's range.
  const s32 lower = (s32)sum;
  return fma((float)(s32)((sum - lower) >> 32), 4294967296.f, (float)lower);
}

// Along an axis of a convolution, the outputs from `first` up to `end` have their whole window inside the image, and so
// share one correction. Each output before and after those has its own. This returns the number of an output's.
FUNC index_t border_class(index_t output, index_t first, index_t end) {
  return min(output, first) + max(output - end + 1, (index_t)0);
}
