// Forward convolution on Hopper. The map of B has input channels, taps, and the output channels of all groups.
#include "gpu/cuda/conv/forward_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/conv/im2col.cuh"
#include "gpu/cuda/gemm/hopper/gemm.cuh"

struct Loader {
  static constexpr u32 BLOCKS_PER_TAP = (IC + BLOCK_K - 1) / BLOCK_K;

  const Maps& maps;
  Tile tile;
  Position corner;

  FUNC Loader(const Maps& maps, Tile tile)
      : maps(maps), tile(tile), corner(window_corner(output_at(tile.row, tile.group * IC))) {}
  FUNC static u32 k_blocks(Tile, Extent) { return TAPS * BLOCKS_PER_TAP; }

  template <class To>
  FUNC void load_a(To to, u32 k, u32) const {
    load_tap(to, maps.a[0], corner, k % BLOCKS_PER_TAP * BLOCK_K, k / BLOCKS_PER_TAP);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    load_box(to, maps.b[0], k % BLOCKS_PER_TAP * BLOCK_K, k / BLOCKS_PER_TAP * SHIFTS + line / TILE_N,
             tile.group * OC + tile.column + line % TILE_N);
  }
};

GEMM_KERNEL(conv_wgmma, Loader)
