// Plain, dual and complex matrix products on the tiled core, for any layout and floating-point type. The second
// matrix of a dual product is a second panel, and so is each imaginary plane.

typedef struct {
  GLOBAL const SRC_T* src[2];
  GLOBAL const WEIGHTS_T* weights[2];
  Results results;
  Position matrix;

  u32 slice;
} Product;

FUNC Position line_of(const Product* p, const int panel, index_t line) {
  return moved(p->matrix, panel < PANELS_A ? ROW_AXIS : COLUMN_AXIS, line);
}

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  const Sizes sizes = p->results.epilogue.sizes;
  if (panel < PANELS_A) return p->src[panel] + src_offset(moved(line, COLUMN_AXIS, k));
  const Position at = moved(line, ROW_AXIS, k);
  return panel == PANELS_A ? p->weights[0] + weights_offset(at) : p->weights[1] + weights1_offset(at);
}

FUNC void finish(const Product* p, index_t row, index_t column, float* x) {
  const Sizes sizes = p->results.epilogue.sizes;
  if (row >= sizes.padded_rows || column >= sizes.padded_columns) return;
  float sums[VALUES * DST_VEC];
  UNROLL
  for (int i = 0; i < DST_VEC; ++i) {
#if IS_COMPLEX
    sums[i] = x[i] - SRC_SIGN * WEIGHTS_SIGN * x[3 * DST_VEC + i];
    sums[DST_VEC + i] = WEIGHTS_SIGN * x[DST_VEC + i] + SRC_SIGN * x[2 * DST_VEC + i];
#else
    UNROLL
    for (int s = 0; s < ACCUMULATOR_SETS; ++s) sums[s * DST_VEC + i] = x[s * DST_VEC + i];
#endif
  }
  finish_sums(&p->results, sums, moved(moved(p->matrix, ROW_AXIS, row), COLUMN_AXIS, column), p->slice, 0);
}

#include "gpu/common/gemm/tiled_gemm.h"

TILED_KERNEL
matmul_tiled(const Sizes sizes, BUFFER(src), BUFFER(src1), BUFFER(weights), BUFFER(weights1) RESULT_PARAMETERS) {
  STAGES(stages);
  Product product = {{ADDRESS(SRC_T, src), ADDRESS(SRC_T, src1)},
                     {ADDRESS(WEIGHTS_T, weights), ADDRESS(WEIGHTS_T, weights1)},
                     RESULTS_FROM_PARAMETERS};
  uindex_t number = group_id();
  const index_t first_column = take_digit(&number, sizes.column_tiles) * TILE_N;
  const index_t first_row = take_digit(&number, sizes.row_tiles) * TILE_M;
  const u32 stack = number;
  product.matrix = element_at(sizes, stack / slices_at_once(&product.results), 0, 0);
  product.slice = stack % slices_at_once(&product.results);
  const uindex_t size_k = is_padding(product.matrix) ? 0 : sizes.size_k;
  const Tile tile = {first_row, first_column, sizes.rows, sizes.columns,
                     SLICE_OF_K(&product.results, product.slice, size_k)};
  compute_tile(&product, tile, stages);
}
