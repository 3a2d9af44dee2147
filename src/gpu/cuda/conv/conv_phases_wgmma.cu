// Backward data on Hopper. The windows of A cover the shifts of all phases, and start REACH before a pixel.
// The map of B has the weights' innermost channels, taps, and the other channels of all groups.
#include "gpu/cuda/conv/phases_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/conv/im2col.cuh"
#include "gpu/cuda/gemm/hopper/gemm.cuh"

struct Loader {
  const Sizes& sizes;
  TileDivisor blocks_per_tap;
  const Maps& maps;
  Tile tile;
  Phase phase;
  Position corner;

  FUNC Loader(const Sizes& sizes, const Extent& extent, const Maps& maps, Tile tile)
      : sizes(sizes),
        blocks_per_tap(extent.k_blocks),
        maps(maps),
        tile(tile),
        phase(tile.layer),
        corner(moved(moved(moved(Phase::pixel_at(sizes, tile.row, tile.group * sizes.oc), 2, -REACH_D), 3, -REACH_H), 4,
                     -REACH_W)) {}
  FUNC static u32 k_blocks(const Sizes&, const Extent& extent, Tile tile) {
    return Phase(tile.layer).taps() * extent.k_blocks.value;
  }

  template <class To>
  FUNC void load_a(To to, u32 k, u32) const {
    const Phase::Tap tap = phase.tap(blocks_per_tap.take_quotient(k));
    load_windows(to, maps.a[0], corner, k * BLOCK_K, tap.d + REACH_D, tap.h + REACH_H, tap.w + REACH_W);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const Phase::Tap tap = phase.tap(blocks_per_tap.take_quotient(k));
    const u32 oc = k * BLOCK_K;
    const u32 ic = tile.column + line;
    load_box(to, maps.b[0], B0_MN_MAJOR ? ic : oc, tap.number,
             B0_MN_MAJOR ? tile.group * sizes.oc + oc : tile.group * sizes.ic + ic);
  }
};

GEMM_KERNEL(conv_phases_wgmma, Loader)
