// Backward data on Hopper. The windows of A cover the shifts of all phases, and start REACH before a pixel.
// The map of B has the weights' innermost channels, taps, and the other channels of all groups.
#include "gpu/cuda/conv/phases_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/conv/im2col.cuh"
#include "gpu/cuda/gemm/hopper/gemm.cuh"

struct Loader {
  static constexpr u32 BLOCKS_PER_TAP = (OC + BLOCK_K - 1) / BLOCK_K;

  const Maps& maps;
  Tile tile;
  Phase phase;
  Position corner;

  FUNC Loader(const Maps& maps, Tile tile)
      : maps(maps),
        tile(tile),
        phase(tile.layer),
        corner(moved(moved(moved(Phase::pixel_at(tile.row, tile.group * OC), 2, -REACH_D), 3, -REACH_H), 4, -REACH_W)) {
  }
  FUNC static u32 k_blocks(Tile tile, Extent) { return Phase(tile.layer).taps() * BLOCKS_PER_TAP; }

  template <class To>
  FUNC void load_a(To to, u32 k, u32) const {
    const Phase::Tap tap = phase.tap(k / BLOCKS_PER_TAP);
    load_windows(to, maps.a[0], corner, k % BLOCKS_PER_TAP * BLOCK_K, tap.d + REACH_D, tap.h + REACH_H,
                 tap.w + REACH_W);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const u32 oc = k % BLOCKS_PER_TAP * BLOCK_K;
    const u32 ic = tile.column + line;
    load_box(to, maps.b[0], B0_MN_MAJOR ? ic : oc, phase.tap(k / BLOCKS_PER_TAP).number,
             B0_MN_MAJOR ? tile.group * OC + oc : tile.group * IC + ic);
  }
};

GEMM_KERNEL(conv_phases_wgmma, Loader)
