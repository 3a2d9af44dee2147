// Forward convolution on the tensor cores of sm_80 and later. The threads gather the windows themselves, so it takes
// any channel count and any alignment.
#include "gpu/cuda/conv/forward_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/ampere/gemm.cuh"

struct Loader {
  const Tensors& tensors;
  Tile tile;

  FUNC u32 size_k(Extent) const { return TAPS * IC; }
  FUNC Element a(int, u32 row, u32 k) const {
    const Position at = under_tap(window_corner(output_at(row, tile.group * IC + k % IC)), k / IC);
    return {tensors.a[0], src_offset(at), is_in_image(at)};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    return {tensors.b[0], weights_offset(weight_at(tile.group, column, k % IC, k / IC)), true};
  }
};

GEMM_KERNEL(conv_mma, Loader)
