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
  // Returns a bit for each tap, which tells whether it lies in the image.
  FUNC u32 taps_in_image(Position corner) const {
    u32 bits = 0;
    UNROLL
    for (u32 tap = 0; tap < min(TAPS, 32); ++tap) bits |= u32{is_in_image(sizes, under_tap(corner, tap))} << tap;
    return bits;
  }

  // Each offset is the sum of a part for the line and a part for k. The compiler then takes the first out of the main
  // loop, and computes the second once for all of a thread's lines.
  FUNC Element a(int, u32 row, u32 k) const {
    const Position corner = window_corner(output_at(sizes, row, tile.group * sizes.ic));
    const Position step = under_tap({{0, index_t(channel_of(k))}}, tap_of(k));
    const bool exists = TAPS <= 32 ? (invariant(taps_in_image(corner)) & 1u << tap_of(k) % 32) != 0
                                   : is_in_image(sizes, under_tap(corner, tap_of(k)));
    return {tensors.a[0], sum_of_parts(src_offset(corner), src_offset(step)), exists};
  }
  FUNC Element b(int, u32 column, u32 k) const {
    return {tensors.b[0],
            sum_of_parts(weights_offset(weight_at(tile.group, column, 0, 0)),
                         weights_offset(weight_at(0, 0, channel_of(k), tap_of(k)))),
            true};
  }
};

GEMM_KERNEL(conv_mma, Loader)
