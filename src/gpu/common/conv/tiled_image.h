// This file serves the tiled kernels whose result is an image. Their columns are the channels of one group. The last
// group has PADDED_COLUMNS, which include the padding of dst's channels.
#include "gpu/common/codegen/window.h"

FUNC bool is_column(index_t group, index_t column, const index_t columns) {
  return column < (group == GROUPS - 1 ? PADDED_COLUMNS : columns);
}

FUNC void finish_pixel(const Epilogue* epilogue, GLOBAL DST_T* dst, Position at, float* x) {
  UNROLL
  for (int r = 0; r < DST_VEC; ++r) x[r] = is_padding(at) ? 0 : x[r];
  if (!is_padding(at)) apply_epilogue(epilogue, x, at, 0);
  STORE(DST_T, dst + dst_offset(at), x, DST_VEC);
}
