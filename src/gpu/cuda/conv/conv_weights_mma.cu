// The gradient of the weights on the tensor cores of sm_80 and later. dst_offset is that of diff_dst.
#include "gpu/cuda/conv/weights_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/ampere/gemm.cuh"

struct Loader {
  const Sizes& sizes;
  const Tensors& tensors;
  Tile tile;

  FUNC u32 size_k(const Extent& extent) const { return extent.size_k; }
  FUNC Element a(int, u32 row, u32 k) const {
    return {tensors.a[0], dst_offset(output_at(sizes, k, tile.group * sizes.oc + row)), true};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    const Position at =
        under_tap(window_corner(output_at(sizes, k, tile.group * sizes.ic + modulo(column, sizes.by_ic))),
                  quotient(column, sizes.by_ic));
    return {tensors.b[0], src_offset(at), is_in_image(sizes, at)};
  }
};

GEMM_KERNEL(conv_weights_mma, Loader)
