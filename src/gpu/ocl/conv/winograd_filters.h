// U, the transformed filters: f32 as [position][FILTERS_IC][FILTERS_OC], with zeros in the padding.
// In the caller's memory they may be off alignment (ALIGNED is 0) by as little as a 16-bit element.
#include "gpu/ocl/conv/winograd_transforms.h"

FUNC int filter_offset(int position, int ic, int oc) { return (position * FILTERS_IC + ic) * FILTERS_OC + oc; }

FUNC float load_filter(GLOBAL const float* from) {
  return ALIGNED ? *from : as_float(vload2(0, (GLOBAL const ushort*)from));
}

FUNC float4 load_four_filters(GLOBAL const float* from) {
  return ALIGNED ? *(GLOBAL const float4*)from : as_float4(vload8(0, (GLOBAL const ushort*)from));
}

FUNC void store_filter(GLOBAL float* to, float value) {
  if (ALIGNED) {
    *to = value;
  } else {
    vstore2(as_ushort2(value), 0, (GLOBAL ushort*)to);
  }
}
