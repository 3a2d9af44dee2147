// Forward convolution as an implicit GEMM, for any layout and floating-point type. Rows are output pixels, columns one
// group's output channels, and K runs over taps and input channels.
#include "gpu/common/conv/tiled_image.h"

typedef struct {
  GLOBAL const SRC_T* src;
  GLOBAL const WEIGHTS_T* weights;
  GLOBAL DST_T* dst;
  Epilogue epilogue;
  index_t group;
} Product;

FUNC Position line_of(const Product* p, const int panel, index_t line) {
  const Sizes sizes = p->epilogue.sizes;
  return panel == 0 ? window_corner(output_at(sizes, line, p->group * sizes.ic)) : weight_at(p->group, line, 0, 0);
}

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  const Sizes sizes = p->epilogue.sizes;
  // K follows the order of the weights in memory.
  const u32 tap = TAPS_INSIDE ? k % TAPS : quotient(k, sizes.by_ic);
  const index_t channel = TAPS_INSIDE ? k / TAPS : modulo(k, sizes.by_ic);
  if (panel == 1) return p->weights + weights_offset(weight_at(p->group, line.d[1], channel, tap));
  const Position from = under_tap(moved(line, 1, channel), tap);
  *exists = *exists && is_in_image(sizes, from);
  return p->src + src_offset(from);
}

FUNC void finish(const Product* p, index_t pixel, index_t oc, float* x) {
  const Sizes sizes = p->epilogue.sizes;
  if (pixel >= sizes.padded_rows || !is_column(sizes, p->group, oc, sizes.oc)) return;
  finish_pixel(&p->epilogue, p->dst, output_at(sizes, pixel, p->group * sizes.oc + oc), x);
}

#include "gpu/common/gemm/tiled_gemm.h"

// Neighbouring groups of threads take the tiles of a row.
TILED_KERNEL conv_tiled(const Sizes sizes, BUFFER(src), BUFFER(weights), BUFFER(dst) EPILOGUE_PARAMETERS) {
  STAGES(stages);
  uindex_t number = group_id();
  const index_t first_column = take_digit(&number, sizes.column_tiles) * TILE_N;
  const index_t group = HAS_GROUPS ? take_digit(&number, sizes.by_groups) : 0;
  const Product product = {ADDRESS(SRC_T, src), ADDRESS(WEIGHTS_T, weights), ADDRESS(DST_T, dst),
                           EPILOGUE_FROM_PARAMETERS, group};
  const Tile tile = {(index_t)number * TILE_M, first_column, sizes.rows, sizes.oc, 0, (uindex_t)TAPS * sizes.ic};
  compute_tile(&product, tile, stages);
}
