// This file serves the tiled kernels whose result is an image. Their columns are the channels of one group. The last
// group has sizes.padded_columns, which include the padding of dst's channels.
#include "gpu/common/codegen/window.h"

FUNC bool is_column(const Sizes sizes, index_t group, index_t column, index_t columns) {
  return column < (!HAS_GROUPS || group == sizes.groups - 1 ? sizes.padded_columns : columns);
}

FUNC void finish_pixel(const Epilogue* epilogue, GLOBAL DST_T* dst, Position at, float* x) {
  const Sizes sizes = epilogue->sizes;
  UNROLL
  for (int r = 0; r < DST_VEC; ++r) x[r] = is_padding(at) ? 0 : x[r];
  if (!is_padding(at)) apply_epilogue(epilogue, x, at, 0);
  STORE(DST_T, dst + dst_offset(at), x, DST_VEC);
}
