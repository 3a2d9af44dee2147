// Backward data on the tensor cores of sm_80 and later.
#include "gpu/cuda/conv/phases_geometry.cuh"
// The next headers use the geometry, so they must come after it.
#include "gpu/cuda/gemm/ampere/gemm.cuh"

struct Loader {
  const Tensors& tensors;
  Tile tile;

  FUNC u32 size_k(Extent) const { return Phase(tile.layer).taps() * OC; }
  FUNC Element a(int, u32 row, u32 k) const {
    const Phase::Tap tap = Phase(tile.layer).tap(k / OC);
    const Position at =
        moved(moved(moved(Phase::pixel_at(row, tile.group * OC + k % OC), 2, tap.d), 3, tap.h), 4, tap.w);
    return {tensors.a[0], src_offset(at),
            uindex_t(at.d[2]) < OUT_D && uindex_t(at.d[3]) < OUT_H && uindex_t(at.d[4]) < OUT_W};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    return {tensors.b[0], weights_offset(weight_at(tile.group, k % OC, column, Phase(tile.layer).tap(k / OC).number)),
            true};
  }
};

GEMM_KERNEL(conv_phases_mma, Loader)
