// Plain, dual and complex matrix products on the tiled core, for any layout and floating-point type. The second
// matrix of a dual product is a second panel, and so is each imaginary plane.

typedef struct {
  GLOBAL const SRC_T* src[2];
  GLOBAL const WEIGHTS_T* weights[2];
  Results results;
  Position matrix;
  index_t padded_rows;
  u32 slice;
} Product;

FUNC Position line_of(const Product* p, const int panel, index_t line) {
  return moved(p->matrix, panel < PANELS_A ? ROW_AXIS : COLUMN_AXIS, line);
}

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  if (panel < PANELS_A) return p->src[panel] + src_offset(moved(line, COLUMN_AXIS, k));
  const Position at = moved(line, ROW_AXIS, k);
  return panel == PANELS_A ? p->weights[0] + weights_offset(at) : p->weights[1] + weights1_offset(at);
}

FUNC void finish(const Product* p, index_t row, index_t column, float* x) {
  if (row >= p->padded_rows || column >= PADDED_COLUMNS) return;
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

KERNEL(GROUP_THREADS)
matmul_tiled(BUFFER(src), BUFFER(src1), BUFFER(weights), BUFFER(weights1), s64 rows,
             s64 padded_rows RESULT_PARAMETERS) {
  STAGES(stages);
  Product product = {{ADDRESS(SRC_T, src), ADDRESS(SRC_T, src1)},
                     {ADDRESS(WEIGHTS_T, weights), ADDRESS(WEIGHTS_T, weights1)},
                     RESULTS_FROM_PARAMETERS};
  const u32 tiles_m = ((uindex_t)padded_rows + TILE_M - 1) / TILE_M;
  const u32 stack = group_id() / TILES_N / tiles_m;
  product.matrix = element_at(stack / slices_at_once(&product.results), 0, 0);
  product.padded_rows = padded_rows;
  product.slice = stack % slices_at_once(&product.results);
  const uindex_t size_k = is_padding(product.matrix) ? 0 : SIZE_K;
  const Tile tile = {(index_t)(group_id() / TILES_N % tiles_m) * TILE_M, FIRST_COLUMN, (index_t)rows, COLUMNS,
                     SLICE_OF_K(&product.results, product.slice, size_k)};
  compute_tile(&product, tile, stages);
}
