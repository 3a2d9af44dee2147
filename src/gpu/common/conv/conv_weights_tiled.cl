// The gradient of a convolution's weights as an implicit GEMM, for any layout and floating-point type. Rows are one
// group's output channels, columns its taps and input channels, and K runs over the output pixels.
#include "gpu/common/codegen/window.h"

typedef struct {
  GLOBAL const SRC_T* src;
  GLOBAL const SRC_T* diff_dst;
  Results results;
  index_t group;
  u32 slice;
} Product;

FUNC Position line_of(const Product* p, const int panel, index_t line) {
  const Position at = {
      {0, panel == 0 ? p->group * OC + line : p->group * IC + (index_t)((uindex_t)line % PADDED_IC % IC)}};
  return panel == 0 ? at : under_tap(at, (uindex_t)line / PADDED_IC);
}

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  const Position output = output_at(k, line.d[1]);
  if (panel == 0) return p->diff_dst + diff_dst_offset(output);
  const Position from = moved(moved(moved(window_corner(output), 2, line.d[2]), 3, line.d[3]), 4, line.d[4]);
  *exists = *exists && is_in_image(from);
  return p->src + src_offset(from);
}

FUNC void finish(const Product* p, index_t oc, index_t column, float* x) {
  if (oc >= PADDED_OC || column >= PADDED_COLUMNS) return;
  const Position at = weight_at(p->group, oc, (uindex_t)column % PADDED_IC, (uindex_t)column / PADDED_IC);
  finish_sums(&p->results, x, at, p->slice, 0);
}

#include "gpu/common/gemm/tiled_gemm.h"

// The tiles of a slice run together, since they read the same pixels.
KERNEL(GROUP_THREADS) conv_weights_tiled(BUFFER(src), BUFFER(diff_dst), s64 pixels RESULT_PARAMETERS) {
  STAGES(stages);
  const u32 tiles_m = (PADDED_OC + TILE_M - 1) / TILE_M;
  const u32 stack = group_id() / TILES_N / tiles_m;
  const Product product = {ADDRESS(SRC_T, src), ADDRESS(SRC_T, diff_dst), RESULTS_FROM_PARAMETERS,
                           (index_t)(stack % PADDED_GROUPS), stack / PADDED_GROUPS};
  const uindex_t size_k = product.group < GROUPS ? pixels : 0;
  const Tile tile = {(index_t)(group_id() / TILES_N % tiles_m) * TILE_M, FIRST_COLUMN, OC, PADDED_COLUMNS,
                     SLICE_OF_K(&product.results, product.slice, size_k)};
  compute_tile(&product, tile, stages);
}
