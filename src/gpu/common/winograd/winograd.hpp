// What both forms of the Winograd convolution F(m x m, 3 x 3) share on the host.
#pragma once

#include <optional>

#include "common/problems/conv.hpp"
#include "gpu/common/winograd/padding.hpp"
#include "gpu/common/winograd/winograd_filters.hpp"

namespace anydnn::impl::gpu {

// Decides the layouts, or says why the problem does not allow this m. For inference, weights of format `any` become U.
std::optional<Decline> admit_to_winograd(ConvProblem& p, int m, const DeviceInfo& device);

int64_t count_tiles(const ConvProblem& p, int m);

// Returns a source with all that winograd_tiles.h needs. The kernel takes `slice` input channels at a time.
Source winograd_source(const char* file, const ConvProblem& p, int m, int slice);

// These are the launches around the convolution itself: the weights' transform, unless they are U already, and dst's
// padding.
class WinogradSideKernels {
 public:
  struct Plan {
    int m;
    ScratchLedger scratch = {};
    Slot filters = {};
    double us = 0;
  };
  static Plan plan(const ConvProblem& p, int m, const DeviceInfo& device);
  WinogradSideKernels(const ConvProblem& p, const Plan& plan, impl::Device& device);

  // Enqueues them, and gives the place of U.
  Buffer run(const Args& args, Queue& queue) const;

 private:
  Slot filters_;
  std::optional<FilterTransform> transform_;
  PaddingEraser padding_;
};

}  // namespace anydnn::impl::gpu
