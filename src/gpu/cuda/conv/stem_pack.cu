// Packs an image of few channels, and its filters, for the tensor cores; conv_rewrites.hpp explains the layout. A
// packed pixel is made by PARTS threads. Those of the images come first, then those of the filters. The image's few
// channels, IC, are compiled in, so that each element's place in a packed pixel is a constant.
#include "gpu/common/codegen/window.h"

constexpr int PER_PACK = 16 / sizeof(SRC_T);

// `value(h, w, c)` gives the elements of the STRIDE_H x STRIDE_W pixels that become one.
template <class Value>
FUNC void pack_pixel(SRC_T* to, Value value) {
  UNROLL
  for (int done = 0; done < PACKED / PARTS; done += PER_PACK) {
    const int first = global_id() % PARTS * (PACKED / PARTS) + done;
    Pack pack;
    UNROLL
    for (int i = 0; i < PER_PACK; ++i) {
      const int e = first + i;
      pack.JOIN(as_, SRC_T)[i] = e < STRIDE_H * STRIDE_W * IC ? value(e / IC / STRIDE_W, e / IC % STRIDE_W, e % IC) : 0;
    }
    store_pack(to + first, pack, 16);
  }
}

KERNEL(THREADS) stem_pack(const Sizes sizes, BUFFER(src), BUFFER(weights), BUFFER(packed_src), BUFFER(packed_weights)) {
  const u32 id = global_id() / PARTS;
  await_previous_kernel();
  if (id < sizes.pixels) {
    uindex_t image = id;
    const index_t left = index_t(take_digit(&image, sizes.packed_W)) * STRIDE_W - PAD_W;
    const index_t top = index_t(take_digit(&image, sizes.packed_H)) * STRIDE_H - PAD_H;
    pack_pixel(ADDRESS(SRC_T, packed_src) + (u64)id * PACKED, [&](int h, int w, int c) -> SRC_T {
      const Position at = {{index_t(image), c, 0, top + h, left + w}};
      return (uindex_t)at.d[3] < IN_H && (uindex_t)at.d[4] < IN_W ? ADDRESS(SRC_T, src)[src_offset(at)] : 0;
    });
  } else if (const u32 i = id - sizes.pixels; i < sizes.filter_pixels) {
    const index_t oc = i / (PACKED_TAPS_H * PACKED_TAPS_W);
    const index_t top = i / PACKED_TAPS_W % PACKED_TAPS_H * STRIDE_H;
    const index_t left = i % PACKED_TAPS_W * STRIDE_W;
    pack_pixel(ADDRESS(SRC_T, packed_weights) + (u64)i * PACKED, [&](int h, int w, int c) -> SRC_T {
      const Position at = {{0, oc, c, 0, top + h, left + w}};
      return at.d[4] < TAPS_H && at.d[5] < TAPS_W ? ADDRESS(SRC_T, weights)[weights_offset(at)] : 0;
    });
  }
}
