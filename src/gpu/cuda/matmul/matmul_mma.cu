// Matrix products on the tensor cores of sm_80 and later, in any layout and alignment.
#include "gpu/cuda/matmul/geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/ampere/gemm.cuh"

struct Loader {
  const Sizes& sizes;
  const Tensors& tensors;
  Tile tile;

  FUNC u32 size_k(const Extent& extent) const { return extent.size_k; }
  FUNC Element a(int plane, u32 row, u32 k) const {
    return {tensors.a[plane], src_offset(element_at(sizes, tile.layer, row, k)), true};
  }
  FUNC Element b(int set, u32 column, u32 k) const {
    const Position at = element_at(sizes, tile.layer, k, column);
    return {tensors.b[set], set == 0 ? weights_offset(at) : weights1_offset(at), true};
  }
};

GEMM_KERNEL(matmul_mma, Loader)
