// What both forms of the convolution share: reading the patch under a tile of M x M outputs, and finishing the tile.
//
// Tiles are counted over N, H, W. With SRC_BY_PIXEL or DST_BY_PIXEL, neighbours in that tensor's memory are pixels and
// not channels. SRC_VEC and DST_VEC of them are then one vector. With WHOLE_TILES, no tile passes the edge of dst. The
// columns of a patch from PAD_W to INSIDE_COLUMNS are within the image for every tile.
//
// The images' sizes are launch arguments. The channels are compiled in, so that the filters and the pixels of a row lie
// at immediate offsets: these kernels have no registers to spare for addresses.
#include "gpu/common/winograd/winograd_filters.h"

#define DIV_UP(a, b) (((a) + (b)-1) / (b))

// The mask tells the compiler the range, which saves registers.
FUNC u32 item() { return local_id() & 1023; }

// These return the quotient and remainder of item() + iteration * threads, written so that a constant iteration folds
// away.
FUNC u32 share_quotient(int iteration, const u32 threads, const u32 n) {
  return threads % n == 0 ? item() / n + iteration * (threads / n) : (item() + iteration * threads) / n;
}
FUNC u32 share_remainder(int iteration, const u32 threads, const u32 n) {
  return threads % n == 0 ? item() % n : (item() + iteration * threads) % n;
}
FUNC bool has_share(int iteration, const u32 threads, const u32 total) {
  return total % threads == 0 || item() + iteration * threads < total;
}

// Places threads on a grid that is `length` long. Neighbours lie across it, in twos, so that every 16-byte read of
// shared memory serves two of them.
FUNC u32 place_along(u32 id, const u32 length) { return id / 2 % length; }
FUNC u32 place_across(u32 id, const u32 length) { return id % 2 + id / (2 * length) * 2; }

FUNC void unpack(float* x, float4 four) { x[0] = four.x, x[1] = four.y, x[2] = four.z, x[3] = four.w; }
FUNC float4 pack(const float* x, int step) {
  const float4 four = {x[0], x[step], x[2 * step], x[3 * step]};
  return four;
}

// Returns a tile's first output.
FUNC Position tile_corner(const Sizes sizes, uindex_t tile, index_t channel) {
  Position at = {{0, channel}};
  at.d[4] = take_digit(&tile, sizes.tiles_W) * M;
  at.d[3] = take_digit(&tile, sizes.tiles_H) * M;
  at.d[0] = tile;
  return at;
}

// Reads one row of the patch, with zeros outside the image and past the last channel.
FUNC void load_patch_row(const Sizes sizes, float* d, GLOBAL const SRC_T* src, Position corner, int row) {
  const index_t y = corner.d[3] - PAD_H + row;
  const index_t x = corner.d[4] - PAD_W;
  const Position plane = {{corner.d[0], corner.d[1]}};
  const bool exists = (uindex_t)y < sizes.in_H && (IC == SIZE_K || corner.d[1] < IC);
  // If the two offsets were added first, the largest fused tiling would spill registers.
  GLOBAL const SRC_T* from = src + (s64)src_offset(plane) + (y * sizes.src_stride_H + x * SRC_STRIDE_W);
  UNROLL
  for (int i = 0; i < SPAN; ++i) d[i] = 0;
  UNROLL
  for (int i = 0; i < SPAN; ++i) {
    const int vector = i - (i + M - PAD_W) % SRC_VEC;  // The aligned vector that holds i starts here.
    const bool in_vector = vector >= 0 && vector + SRC_VEC <= SPAN;
    const bool always_inside = i >= PAD_W && i < INSIDE_COLUMNS;
    if (!exists || !(always_inside || (uindex_t)(x + i) < sizes.in_W)) continue;
    if (!in_vector) LOAD(SRC_T, d + i, from + i * SRC_STRIDE_W, 1);
    if (in_vector && i == vector) LOAD(SRC_T, d + i, from + i * SRC_STRIDE_W, SRC_VEC);
  }
}

// Applies the epilogue to M rows of `width` results, which are SPAN apart, and stores those that are in the image.
FUNC void finish_rows(const Epilogue* epilogue, GLOBAL DST_T* dst, float* z, Position corner, const int width) {
  const Sizes sizes = epilogue->sizes;
  // All operands are read before the first store, so that the reads overlap. Outside the image they repeat its edge.
  UNROLL
  for (int row = 0; row < M; ++row) {
    UNROLL
    for (int i = 0; i < width; i += DST_VEC) {
      Position at = moved(moved(corner, 3, row), 4, i);
      at.d[3] = min(at.d[3], sizes.out_H - 1);
      at.d[4] = min(at.d[4], sizes.out_W - DST_VEC);
      apply_epilogue(epilogue, z + row * SPAN + i, at, 0);
    }
  }
  dst += dst_offset(corner);
  UNROLL
  for (int row = 0; row < M; ++row) {
    UNROLL
    for (int i = 0; i < width; i += DST_VEC) {
      const bool inside = WHOLE_TILES || (corner.d[3] + row < sizes.out_H && corner.d[4] + i < sizes.out_W);
      if (inside) STORE(DST_T, dst + (row * sizes.dst_stride_H + i * DST_STRIDE_W), z + row * SPAN + i, DST_VEC);
    }
  }
}
