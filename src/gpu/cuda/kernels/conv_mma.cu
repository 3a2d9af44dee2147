// Forward convolution on the tensor cores of sm_80 and later. The threads gather the windows themselves, in vectors of
// SRC_RUN and WEIGHTS_RUN channels, so it takes any channel count and any alignment.
#include "gpu/cuda/kernels/conv_geometry.cuh"
// This one needs the geometry.
#include "gpu/cuda/kernels/ampere/gemm.cuh"

constexpr u32 DEPTH = TAPS * IC;

struct Element {
  index_t offset;
  bool exists;
};

// Fills 16 bytes of shared memory with the elements that find(k) names, from depth `first` on.
template <int RUN, class Find>
FUNC void copy_chunk(u32 to, const SRC_T* from, u32 first, Find find) {
  Pack pack;
  UNROLL
  for (int i = 0; i < CHUNK; i += RUN) {
    const Element element = find(first + i);
    const bool exists = element.exists && (DEPTH % (4 * CHUNK) == 0 || first + i < DEPTH);
    if constexpr (RUN * sizeof(SRC_T) >= 4) {
      copy_async<RUN * sizeof(SRC_T)>(to + i * sizeof(SRC_T), exists ? from + element.offset : from, exists);
    } else {
      pack.JOIN(as_, SRC_T)[i] = exists ? from[element.offset] : 0;  // too small for a copy in the background
    }
  }
  if constexpr (RUN * sizeof(SRC_T) < 4) store_shared_chunk(to, pack.bytes16);
}

// Lines past the end repeat the last one, and are never stored.
struct ConvLoader {
  const SRC_T* src;
  const SRC_T* weights;
  Tile tile;
  Position corners[A_LINES];

  FUNC ConvLoader(const SRC_T* src, const SRC_T* weights, Tile tile, u32 pixels)
      : src(src), weights(weights), tile(tile) {
    UNROLL
    for (int i = 0; i < A_LINES; ++i)
      corners[i] = window_corner(output_at(min(tile.row + own_line(i), pixels - 1), tile.group * IC));
  }

  FUNC void copy_a(u32 to, int line, u32 first) const {
    copy_chunk<SRC_RUN>(to, src, first, [&](u32 k) {
      const Position at = under_tap(moved(corners[line], 1, k % IC), k / IC);
      return Element{src_offset(at), is_in_image(at)};
    });
  }

  FUNC void copy_b(u32 to, int line, u32 first) const {
    const u32 filter = min(tile.column + column_of_line(own_line(line)), u32(OC - 1));
    copy_chunk<WEIGHTS_RUN>(to, weights, first, [&](u32 k) {
      return Element{weights_offset(weight_at(tile.group, filter, k % IC, k / IC)), true};
    });
  }
};

KERNEL(THREADS) conv_mma(BUFFER(src), BUFFER(weights), BUFFER(dst), u32 pixels EPILOGUE_PARAMETERS) {
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  const Tile tile = tile_at(blockIdx.x);
  gemm(ConvLoader(ADDRESS(SRC_T, src), ADDRESS(SRC_T, weights), tile, pixels), tile, pixels, DEPTH, epilogue,
       ADDRESS(DST_T, dst));
}
