// Tilings for the depthwise kernels of all three directions. depthwise.h explains the terms.
#pragma once

#include "common/problems/conv.hpp"
#include "gpu/common/reduce/column_map.hpp"

namespace anydnn::impl::gpu {

// A pass has windows that slide over src, one for each pixel of `out`.
struct DepthwisePass {
  Tensor src, out, weights;
  Window window;
  std::array<int64_t, 3> up{1, 1, 1};
  bool aligned = true;
  bool sums_filters = false;    // An output is the sum over a channel's filters.
  bool makes_gradient = false;  // The pass makes the gradient of the weights, so `out` is read.

  // Returns the pass for the backward data of a convolution with this window.
  static DepthwisePass backward(const Tensor& diff_dst, const Tensor& diff_src, const Tensor& weights,
                                const Window& window, bool aligned);
  // Counts the channels, with the padding of the result.
  int64_t channels() const { return makes_gradient ? weights.axes[0].padded * weights.size(1) : out.axes[1].padded; }
  // Tells whether both images have their rows contiguous, as in NCHW.
  bool has_pixels_inside() const;
  // Returns how many neighbouring pixels of `out` one access may move.
  int pixels_in_vector() const;
  // Returns why the kernels cannot do the pass, or an empty string.
  std::string obstacle() const;
};

struct DepthwiseTiling {
  int vector_width, strip;
  bool rolling;
  int ahead;
  ColumnMap map = {};
  int64_t patches = 0;
  uint32_t bands = 1, iterations = 1;
  int64_t parts = 1;              // The weights' gradient gives this many parts of the filter to groups of their own.
  double patch_instructions = 0;  // A thread executes this many for one patch.
  double bytes = 0;

  Grid grid() const { return {parts * grid_of(map).groups, grid_of(map).threads}; }
  int64_t tiles() const { return div_up(patches, map.places); }  // A column has this many tiles.
  double us(const DeviceInfo& device) const;
  std::string name() const;
};

// Weights that are `any` get their channels innermost, like the images.
void settle_depthwise_weights(Tensor& weights);
// Where pixels are innermost there may be two: long strips load the least, and short ones let a warp read and write
// whole stretches of a row.
std::vector<DepthwiseTiling> depthwise_tilings(const DepthwisePass& pass, const DeviceInfo& device);
// Returns a source with the constants of depthwise.h, and the types and offsets of src and of `out` as dst.
Source depthwise_source(const char* file, const Problem& problem, const DepthwisePass& pass,
                        const DepthwiseTiling& tiling);

}  // namespace anydnn::impl::gpu
