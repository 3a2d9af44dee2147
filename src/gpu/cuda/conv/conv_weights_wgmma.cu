// The gradient of the weights on Hopper. The map of A has one group's output channels, groups, and pixels.
#include "gpu/cuda/conv/weights_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/conv/im2col.cuh"
#include "gpu/cuda/gemm/hopper/gemm.cuh"

struct Loader {
  const Sizes& sizes;
  u32 columns;
  const Maps& maps;
  Tile tile;

  FUNC Loader(const Sizes& sizes, const Extent& extent, const Maps& maps, Tile tile)
      : sizes(sizes), columns(extent.columns), maps(maps), tile(tile) {}
  FUNC static u32 k_blocks(const Sizes&, const Extent& extent, Tile) { return extent.k_blocks.value; }

  template <class To>
  FUNC void load_a(To to, u32 k, u32 line) const {
    if constexpr (BOX_TAPS > 1) {  // An im2col load gives zeros for the extra outputs of each row.
      const Position at = output_at(sizes, k * BLOCK_K, tile.group * sizes.oc + tile.row + line);
      load_patches<DIFF_DST_SPATIAL>(to, maps.a[0],
                                     {int(at.d[1]), int(at.d[4]), int(at.d[3]), int(at.d[2]), int(at.d[0])});
    } else {
      load_box(to, maps.a[0], tile.row + line, tile.group, k * BLOCK_K);
    }
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const u32 column = min(tile.column + line, columns - B_BOX) / BOX_TAPS;
    load_tap(to, maps.b[0], window_corner(output_at(sizes, k * BLOCK_K, tile.group * sizes.ic)),
             modulo(column, sizes.tap_columns), quotient(column, sizes.tap_columns));
  }
};

GEMM_KERNEL(conv_weights_wgmma, Loader)
