// Forward convolution as an implicit GEMM, for any layout and floating-point type. Rows are output pixels, columns one
// group's output channels, and K runs over taps and input channels.
#include "gpu/common/conv/tiled_image.h"

typedef struct {
  GLOBAL const SRC_T* src;
  GLOBAL const WEIGHTS_T* weights;
  GLOBAL DST_T* dst;
  Epilogue epilogue;
  index_t group, padded_pixels;
} Product;

FUNC Position line_of(const Product* p, const int panel, index_t line) {
  return panel == 0 ? window_corner(output_at(line, p->group * IC)) : weight_at(p->group, line, 0, 0);
}

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  // K follows the order of the weights in memory.
  const u32 tap = TAPS_INSIDE ? k % TAPS : k / IC;
  const index_t channel = TAPS_INSIDE ? k / TAPS : k % IC;
  if (panel == 1) return p->weights + weights_offset(weight_at(p->group, line.d[1], channel, tap));
  const Position from = under_tap(moved(line, 1, channel), tap);
  *exists = *exists && is_in_image(from);
  return p->src + src_offset(from);
}

FUNC void finish(const Product* p, index_t pixel, index_t oc, float* x) {
  if (pixel >= p->padded_pixels || !is_column(p->group, oc, OC)) return;
  finish_pixel(&p->epilogue, p->dst, output_at(pixel, p->group * OC + oc), x);
}

#include "gpu/common/gemm/tiled_gemm.h"

// `padded_pixels` counts the rows with the padding of dst's batch.
KERNEL(GROUP_THREADS)
conv_tiled(BUFFER(src), BUFFER(weights), BUFFER(dst), s64 pixels, s64 padded_pixels EPILOGUE_PARAMETERS) {
  STAGES(stages);
  const Product product = {ADDRESS(SRC_T, src),
                           ADDRESS(WEIGHTS_T, weights),
                           ADDRESS(DST_T, dst),
                           EPILOGUE_FROM_PARAMETERS,
                           (index_t)(group_id() / TILES_N % GROUPS),
                           (index_t)padded_pixels};
  const Tile tile = {
      (index_t)(group_id() / TILES_N / GROUPS) * TILE_M, FIRST_COLUMN, (index_t)pixels, OC, 0, (uindex_t)TAPS * IC};
  compute_tile(&product, tile, stages);
}
