// Forward convolution on the tensor cores of sm_80 and later. The threads gather the windows themselves, so it takes
// any channel count and any alignment.
#include "gpu/cuda/conv/forward_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/ampere/gemm.cuh"

struct Loader {
  const Sizes& sizes;
  const Tensors& tensors;
  Tile tile;

  FUNC u32 size_k(const Extent& extent) const { return TAPS * extent.size_k; }
  FUNC u32 tap_of(u32 k) const { return TAPS == 1 ? 0 : quotient(k, sizes.by_ic); }
  FUNC u32 channel_of(u32 k) const { return k - tap_of(k) * sizes.ic; }
  FUNC Element a(int, u32 row, u32 k) const {
    const Position at =
        under_tap(window_corner(output_at(sizes, row, tile.group * sizes.ic + channel_of(k))), tap_of(k));
    return {tensors.a[0], src_offset(at), is_in_image(sizes, at)};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    return {tensors.b[0], weights_offset(weight_at(tile.group, column, channel_of(k), tap_of(k))), true};
  }
};

GEMM_KERNEL(conv_mma, Loader)
