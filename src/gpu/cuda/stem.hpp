// Makes a convolution over few channels fit the tensor cores.
//
// Each stride_h x stride_w pixels of the padded image become one packed pixel, which turns ResNet's 7x7 filter of
// stride 2 over 3 channels into a 4x4 one of stride 1 over 16. The packed pixels under a row of the filter are
// contiguous, so they are then read as the channels of one wide pixel: a 4x1 filter over 64 channels.
#pragma once

#include "common/conv.hpp"
#include "gpu/common/conv_staging.hpp"
#include "gpu/common/device.hpp"

namespace anydnn::impl::cuda {

class Stem {
 public:
  static bool applies_to(const ConvProblem& problem);
  Stem(const ConvProblem& problem, const DeviceInfo& device);

  // The convolution of the packed tensors.
  const ConvProblem& packed() const { return packed_; }
  const ScratchLedger& ledger() const { return ledger_; }
  double us() const { return us_; }

  gpu::KernelPtr build(const ConvProblem& problem, impl::Device& device) const;
  // Packs src and weights, and tells where they are.
  gpu::ConvStaging::Buffers pack(const gpu::Kernel& kernel, const Args& args, impl::Queue& queue) const;

 private:
  ConvProblem packed_;
  int64_t pixel_;  // elements of a packed pixel
  int64_t height_, width_, taps_h_, taps_w_;
  ScratchLedger ledger_;
  Slot src_, weights_;
  double us_;
};

}  // namespace anydnn::impl::cuda
