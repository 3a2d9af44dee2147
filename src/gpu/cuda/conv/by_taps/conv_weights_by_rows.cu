// The gradient of the weights on Hopper, from images with their width innermost. K runs over the batch, the rows of
// outputs whose tap meets the image, and the outputs of a row. The maps have the dimensions width, rows, and the
// channels of all images. src is unfolded: it has all its rows once for each tap along W.
#include "gpu/cuda/conv/by_taps/taps_geometry.cuh"
// The next header uses the geometry, so it must come after it.
#include "gpu/cuda/gemm/hopper/gemm.cuh"

FUNC Span rows_of(const Sizes& sizes, u32 tap) { return {int(tap_h(tap)) * STEP_H - PAD_H, STRIDE_H, IN_H, OUT_H}; }

struct Loader {
  const Sizes& sizes;
  const Maps& maps;
  Tile tile;
  TileDivisor blocks_per_row;
  Span rows;

  FUNC Loader(const Sizes& sizes, const Extent& extent, const Maps& maps, Tile tile)
      : sizes(sizes), maps(maps), tile(tile), blocks_per_row(extent.k_blocks), rows(rows_of(sizes, tile.layer)) {}
  FUNC static u32 k_blocks(const Sizes& sizes, const Extent& extent, Tile tile) {
    return sizes.images * rows_of(sizes, tile.layer).count * extent.k_blocks.value;
  }

  template <class To>
  FUNC void load_a(To to, u32 k, u32 line) const {
    const u32 row = blocks_per_row.take_quotient(k);
    const u32 plane = (row / rows.count * sizes.groups + tile.group) * sizes.oc + tile.row + line;
    load_box(to, maps.a[0], k * BLOCK_K, rows.first + row % rows.count, plane);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const u32 row = blocks_per_row.take_quotient(k);
    const u32 plane = (row / rows.count * sizes.groups + tile.group) * sizes.ic + tile.column + line;
    const u32 input_row = rows.first_input + row % rows.count * STRIDE_H;
    load_box(to, maps.b[0], k * BLOCK_K, tap_w(tile.layer) * IN_H + input_row, plane);
  }
};

GEMM_KERNEL(conv_weights_by_rows, Loader)
