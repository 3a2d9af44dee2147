// Forward convolution on Hopper. The map of B has input channels, taps, and the output channels of all groups.
#include "gpu/cuda/conv/forward_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/conv/im2col.cuh"
#include "gpu/cuda/gemm/hopper/gemm.cuh"

struct Loader {
  const Maps& maps;
  Tile tile;
  TileDivisor blocks_per_tap;
  u32 first_filter;
  Position corner;

  FUNC Loader(const Sizes& sizes, const Extent& extent, const Maps& maps, Tile tile)
      : maps(maps),
        tile(tile),
        blocks_per_tap(extent.k_blocks),
        first_filter(tile.group * sizes.oc + tile.column),
        corner(window_corner(output_at(sizes, tile.row, tile.group * sizes.ic))) {}
  FUNC static u32 k_blocks(const Sizes&, const Extent& extent, Tile) { return TAPS * extent.k_blocks.value; }
  // Returns the tap of a K block, and leaves the block's number within that tap.
  FUNC u32 take_tap(u32& k) const { return TAPS == 1 ? 0 : blocks_per_tap.take_quotient(k); }

  template <class To>
  FUNC void load_a(To to, u32 k, u32) const {
    const u32 tap = take_tap(k);
    load_tap(to, maps.a[0], corner, k * BLOCK_K, tap);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const u32 tap = take_tap(k);
    load_box(to, maps.b[0], k * BLOCK_K, tap * SHIFTS + line / TILE_N, first_filter + line % TILE_N);
  }
};

GEMM_KERNEL(conv_wgmma, Loader)
