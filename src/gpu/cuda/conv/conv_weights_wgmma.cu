// The gradient of the weights on Hopper. The map of A has one group's output channels, groups, and pixels.
#include "gpu/cuda/conv/weights_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/conv/im2col.cuh"
#include "gpu/cuda/gemm/hopper/gemm.cuh"

struct Loader {
  const Maps& maps;
  Tile tile;

  FUNC Loader(const Maps& maps, Tile tile) : maps(maps), tile(tile) {}
  FUNC static u32 k_blocks(Tile, Extent extent) { return (extent.size_k + BLOCK_K - 1) / BLOCK_K; }

  template <class To>
  FUNC void load_a(To to, u32 k, u32 line) const {
    load_box(to, maps.a[0], tile.row + line, tile.group, k * BLOCK_K);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const u32 column = min(tile.column + line, u32(COLUMNS - B_BOX));
    load_tap(to, maps.b[0], window_corner(output_at(k * BLOCK_K, tile.group * IC)), column % TAP_COLUMNS,
             column / TAP_COLUMNS);
  }
};

GEMM_KERNEL(conv_weights_wgmma, Loader)
