// U, the transformed filters: f32 as [position][FILTERS_IC][FILTERS_OC], with zeros in the padding.
// In the caller's memory they may be off alignment (ALIGNED is 0) by as little as a 16-bit element.
#include "gpu/common/winograd/winograd_transforms.h"

FUNC int filter_offset(int position, int ic, int oc) { return (position * FILTERS_IC + ic) * FILTERS_OC + oc; }

FUNC float load_filter(GLOBAL const float* from) {
  GLOBAL const unsigned short* halves = (GLOBAL const unsigned short*)from;
  return ALIGNED ? *from : float_from_bits(halves[0] | (u32)halves[1] << 16);
}

FUNC float4 load_four_filters(GLOBAL const float* from) {
  if (ALIGNED) return *(GLOBAL const float4*)from;
  const float4 four = {load_filter(from), load_filter(from + 1), load_filter(from + 2), load_filter(from + 3)};
  return four;
}

FUNC void store_filter(GLOBAL float* to, float value) {
  GLOBAL unsigned short* halves = (GLOBAL unsigned short*)to;
  if (ALIGNED) {
    *to = value;
  } else {
    halves[0] = bits_of(value);
    halves[1] = bits_of(value) >> 16;
  }
}
