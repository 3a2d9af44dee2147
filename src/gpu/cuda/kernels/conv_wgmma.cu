// Forward convolution on Hopper. The copy engine gathers the windows (im2col), with zeros for padding and tails.
#include "gpu/cuda/kernels/conv_geometry.cuh"
#include "gpu/cuda/kernels/hopper/gemm.cuh"

constexpr u32 BLOCK_CHANNELS = K_BYTES / sizeof(SRC_T);
constexpr u32 BLOCKS_PER_TAP = (IC + BLOCK_CHANNELS - 1) / BLOCK_CHANNELS;

struct ConvLoader {
  const TensorMap& src;      // channels, W, H, D, N
  const TensorMap& weights;  // input channels, taps, output channels of all groups

  struct Cursor {
    const ConvLoader& maps;
    Position corner;
    int first_filter;

    template <class To>
    FUNC void load_a(To to, u32 k_block) const {
      const u32 tap = k_block / BLOCKS_PER_TAP;
      const Patch patch{int(corner.d[1] + k_block % BLOCKS_PER_TAP * BLOCK_CHANNELS),
                        int(corner.d[4]),
                        int(corner.d[3]),
                        int(corner.d[2]),
                        int(corner.d[0]),
                        (unsigned short)(tap_w(tap) * STEP_W),
                        (unsigned short)(tap_h(tap) * STEP_H),
                        (unsigned short)(tap_d(tap) * STEP_D)};
      load_patches<SPATIAL>(to, maps.src, patch);
    }

    template <class To>
    FUNC void load_b(To to, u32 k_block) const {
      load_box(to, maps.weights, k_block % BLOCKS_PER_TAP * BLOCK_CHANNELS, k_block / BLOCKS_PER_TAP, first_filter);
    }
  };

  FUNC Cursor at(Tile tile) const {
    return {*this, window_corner(output_at(tile.row, tile.group * IC)), int(tile.group * OC + tile.column)};
  }
  FUNC void prefetch_maps() const { prefetch_map(src), prefetch_map(weights); }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_UNIT)
    conv_wgmma(const __grid_constant__ TensorMap src_map, const __grid_constant__ TensorMap weights_map,
               const __grid_constant__ TensorMap dst_map, const __grid_constant__ TensorMap operand_map, BUFFER(dst),
               u32 pixels, bool dst_passes_cache EPILOGUE_PARAMETERS) {
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  gemm(ConvLoader{src_map, weights_map}, pixels, epilogue,
       {dst_map, operand_map, ADDRESS(DST_T, dst), dst_passes_cache});
}
