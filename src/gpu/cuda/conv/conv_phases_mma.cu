// Backward data on the tensor cores of sm_80 and later.
#include "gpu/cuda/conv/phases_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/ampere/gemm.cuh"

struct Loader {
  const Sizes& sizes;
  const Tensors& tensors;
  Tile tile;

  FUNC u32 size_k(const Extent& extent) const { return Phase(tile.layer).taps() * extent.size_k; }
  FUNC Phase::Tap tap_of(u32 k) const { return Phase(tile.layer).tap(quotient(k, sizes.by_oc)); }
  FUNC Element a(int, u32 row, u32 k) const {
    const Phase::Tap tap = tap_of(k);
    const Position at = moved(
        moved(moved(Phase::pixel_at(sizes, row, tile.group * sizes.oc + modulo(k, sizes.by_oc)), 2, tap.d), 3, tap.h),
        4, tap.w);
    return {tensors.a[0], src_offset(at),
            uindex_t(at.d[2]) < OUT_D && uindex_t(at.d[3]) < OUT_H && uindex_t(at.d[4]) < OUT_W};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    return {tensors.b[0], weights_offset(weight_at(tile.group, modulo(k, sizes.by_oc), column, tap_of(k).number)),
            true};
  }
};

GEMM_KERNEL(conv_phases_mma, Loader)
