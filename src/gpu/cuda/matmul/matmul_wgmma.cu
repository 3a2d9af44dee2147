// Matrix products on Hopper. A map has a matrix's two dimensions, the innermost first, and a third in which NAME_layer
// finds a matrix of the batch.
#include "gpu/cuda/gemm/tile_order.h"
#include "gpu/cuda/matmul/geometry.cuh"

#ifdef BLOCK_SCALES

// Returns the product of the factors' scales for a row of a tile, from this K on.
FUNC float block_scale(const Results& results, const Extent& extent, Tile tile, u32 row, u32 k) {
  const Sizes& sizes = results.epilogue.sizes;
  return src_scale(results.epilogue, element_at(sizes, tile.layer, min(tile.row + row, extent.rows - 1), k)) *
         weights_scale(results.epilogue, element_at(sizes, tile.layer, k, tile.column));
}
#endif

// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/hopper/gemm.cuh"

template <bool MN_MAJOR, class To>
FUNC void load_lines(To to, const TensorMap& map, u32 line, u32 k, u32 layer) {
  load_box(to, map, MN_MAJOR ? line : k * BLOCK_K, MN_MAJOR ? k * BLOCK_K : line, layer);
}

struct Loader {
  const Sizes& sizes;
  const Maps& maps;
  Tile tile;
  Position batch;

  FUNC Loader(const Sizes& sizes, const Extent&, const Maps& maps, Tile tile)
      : sizes(sizes), maps(maps), tile(tile), batch(element_at(sizes, tile.layer, 0, 0)) {}
  FUNC static u32 k_blocks(const Sizes&, const Extent& extent, Tile) { return extent.k_blocks.value; }

  template <class To>
  FUNC void load_a(To to, u32 k, u32 line) const {
    load_lines<A_MN_MAJOR>(to, maps.a[line / A_ROWS], tile.row + line % A_ROWS, k, src_layer(batch));
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    if (line < TILE_N) return load_lines<B0_MN_MAJOR>(to, maps.b[0], tile.column + line, k, weights_layer(batch));
    load_lines<B1_MN_MAJOR>(to, maps.b[ACCUMULATOR_SETS - 1], (B1_REPEATS ? 0 : tile.column) + line - TILE_N, k,
                            weights1_layer(batch));
  }
};

GEMM_KERNEL(matmul_wgmma, Loader)
