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
    const Position channel = {{0, index_t(tile.group * sizes.oc + row)}};
    return {tensors.a[0], sum_of_parts(dst_offset(channel), dst_offset(output_at(sizes, k, 0))), true};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    const u32 tap = quotient(column, sizes.by_ic);
    const Position step = under_tap({{0, index_t(tile.group * sizes.ic + modulo(column, sizes.by_ic))}}, tap);
    const Position corner = window_corner(output_at(sizes, k, 0));
    return {tensors.b[0], sum_of_parts(src_offset(step), src_offset(corner)),
            is_in_image(sizes, under_tap(corner, tap))};
  }
};

GEMM_KERNEL(conv_weights_mma, Loader)
