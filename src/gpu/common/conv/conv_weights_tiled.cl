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
  const Sizes sizes = p->results.epilogue.sizes;
  uindex_t tap = line;
  const index_t channel = modulo(take_digit(&tap, sizes.padded_ic), sizes.by_ic);
  const Position at = {{0, panel == 0 ? p->group * sizes.oc + line : p->group * sizes.ic + channel}};
  return panel == 0 ? at : under_tap(at, tap);
}

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  const Sizes sizes = p->results.epilogue.sizes;
  const Position output = output_at(sizes, k, line.d[1]);
  if (panel == 0) return p->diff_dst + diff_dst_offset(output);
  const Position from = moved(moved(moved(window_corner(output), 2, line.d[2]), 3, line.d[3]), 4, line.d[4]);
  *exists = *exists && is_in_image(sizes, from);
  return p->src + src_offset(from);
}

FUNC void finish(const Product* p, index_t oc, index_t column, float* x) {
  const Sizes sizes = p->results.epilogue.sizes;
  if (oc >= sizes.padded_rows || column >= sizes.padded_columns) return;
  const Position at = weight_at(p->group, oc, modulo(column, sizes.padded_ic), quotient(column, sizes.padded_ic));
  finish_sums(&p->results, x, at, p->slice, 0);
}

#include "gpu/common/gemm/tiled_gemm.h"

// The tiles of a slice run together, since they read the same pixels.
TILED_KERNEL conv_weights_tiled(const Sizes sizes, BUFFER(src), BUFFER(diff_dst) RESULT_PARAMETERS) {
  STAGES(stages);
  uindex_t number = group_id();
  const index_t first_column = take_digit(&number, sizes.column_tiles) * TILE_N;
  const index_t first_row = take_digit(&number, sizes.row_tiles) * TILE_M;
  const index_t group = take_digit(&number, sizes.padded_groups);
  const Product product = {ADDRESS(SRC_T, src), ADDRESS(SRC_T, diff_dst), RESULTS_FROM_PARAMETERS, group, (u32)number};
  const uindex_t size_k = group < sizes.groups ? sizes.pixels : 0;
  const Tile tile = {first_row, first_column, sizes.oc, sizes.padded_columns,
                     SLICE_OF_K(&product.results, product.slice, size_k)};
  compute_tile(&product, tile, stages);
}
