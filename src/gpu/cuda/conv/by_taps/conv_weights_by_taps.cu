// The gradient of the weights on Hopper, from images with their batch innermost. K runs over the outputs whose tap
// meets the image and, within each, over the batch. Both maps have the dimensions batch, pixels and channels.
#include "gpu/cuda/conv/by_taps/taps_geometry.cuh"
// The next header uses the geometry, so it must come after it.
#include "gpu/cuda/gemm/hopper/gemm.cuh"

// A Region is those outputs of a whole image.
struct Region {
  Span d, h, w;

  FUNC Region(const Sizes& sizes, u32 tap)
      : d(int(tap_d(tap)) * STEP_D - PAD_D, STRIDE_D, IN_D, OUT_D),
        h(int(tap_h(tap)) * STEP_H - PAD_H, STRIDE_H, IN_H, OUT_H),
        w(int(tap_w(tap)) * STEP_W - PAD_W, STRIDE_W, IN_W, OUT_W) {}
  FUNC u32 pixels() const { return d.count * h.count * w.count; }

  struct Pixel {
    u32 d, h, w;
  };
  // Returns the coordinates, within the region, of the pixel with this number.
  FUNC Pixel pixel(u32 number) const {
    const u32 line = number / w.count;
    const u32 plane = HAS_D ? line / h.count : 0;
    return {plane, line - plane * h.count, number - line * w.count};
  }
};

struct Loader {
  const Sizes& sizes;
  const Maps& maps;
  Tile tile;
  TileDivisor blocks_per_pixel;
  Region region;

  FUNC Loader(const Sizes& sizes, const Extent& extent, const Maps& maps, Tile tile)
      : sizes(sizes), maps(maps), tile(tile), blocks_per_pixel(extent.k_blocks), region(sizes, tile.layer) {}
  FUNC static u32 k_blocks(const Sizes& sizes, const Extent& extent, Tile tile) {
    return Region(sizes, tile.layer).pixels() * extent.k_blocks.value;
  }

  template <class To>
  FUNC void load_a(To to, u32 k, u32 line) const {
    const auto [d, h, w] = region.pixel(blocks_per_pixel.take_quotient(k));
    const u32 output = ((region.d.first + d) * OUT_H + region.h.first + h) * OUT_W + region.w.first + w;
    load_box(to, maps.a[0], k * BLOCK_K, output, tile.group * sizes.oc + tile.row + line);
  }
  template <class To>
  FUNC void load_b(To to, u32 k, u32 line) const {
    const auto [d, h, w] = region.pixel(blocks_per_pixel.take_quotient(k));
    const u32 row = (region.d.first_input + d * STRIDE_D) * IN_H + region.h.first_input + h * STRIDE_H;
    const u32 input = row * IN_W + region.w.first_input + w * STRIDE_W;
    load_box(to, maps.b[0], k * BLOCK_K, input, tile.group * sizes.ic + tile.column + line);
  }
};

GEMM_KERNEL(conv_weights_by_taps, Loader)
