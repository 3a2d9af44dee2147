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

// These are the lower halves of a convolution's corrections.
#define NARROW_CORRECTIONS(epilogue) ((epilogue).corrections + 2 * (s64)(epilogue).sizes.corrections)

// Along an axis of a convolution, the pixels of dst from `first` up to `end` are far from the image's borders. Their
// corrections repeat with a period, which is the stride in backward data and otherwise 1. Each pixel before and after
// those has a correction of its own. This returns the number of a pixel's.
FUNC index_t border_class(index_t pixel, index_t first, index_t end, const u32 period) {
  if (pixel >= end) return first + period + pixel - end;
  return pixel < first ? pixel : first + (uindex_t)(pixel - first) % period;
}
