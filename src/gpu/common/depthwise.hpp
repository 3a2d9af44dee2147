// Tilings for the depthwise kernels of all three directions. kernels/depthwise.h explains the terms.
#pragma once

#include "common/conv.hpp"
#include "gpu/common/device.hpp"

namespace anydnn::impl::gpu {

namespace depthwise_map {
using u32 = uint32_t;
using uindex_t = uint64_t;
#define FUNC inline
#include "gpu/common/kernels/depthwise_map.h"
#undef FUNC
}  // namespace depthwise_map

// Windows that slide over src, one for each pixel of `out`.
struct DepthwisePass {
  Tensor src, out, weights;
  Window window;
  std::array<int64_t, 3> up{1, 1, 1};
  bool aligned = true;
  bool sums_filters = false;    // an output is the sum over a channel's filters
  bool makes_gradient = false;  // of the weights: `out` is read

  // Backward data of a convolution with this window.
  static DepthwisePass backward(const Tensor& diff_dst, const Tensor& diff_src, const Tensor& weights,
                                const Window& window, bool aligned);
  // Why the kernels cannot do it, if so.
  std::string obstacle() const;
};

struct DepthwiseTiling {
  int run, strip;
  bool rolling;
  int ahead;
  depthwise_map::DepthwiseMap map = {};
  int64_t patches = 0;
  uint32_t bands = 1, turns = 1;
  int64_t parts = 1;  // of the filter, which the weights' gradient gives to groups of their own
  double us = 0;

  Grid grid() const { return {parts * map.columns * map.height, static_cast<int>(map.lanes * map.places)}; }
  std::string name() const;
};

// Weights that are `any` get their channels innermost, like the images.
void settle_depthwise_weights(Tensor& weights);
DepthwiseTiling depthwise_tiling(const DepthwisePass& pass, const DeviceInfo& device);
// With the constants of kernels/depthwise.h, and the types and offsets of src, weights and of `out` as dst.
Source depthwise_source(const char* file, const Problem& problem, const DepthwisePass& pass,
                        const DepthwiseTiling& tiling);

}  // namespace anydnn::impl::gpu
