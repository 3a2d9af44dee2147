// The passes of a convolution as matrix products; kernels/geometry/ has the device's side of each.
#pragma once

#include "common/problems/conv_backward.hpp"
#include "gpu/cuda/gemm/gemm_shape.hpp"

namespace anydnn::impl::cuda {

struct ConvGemm : Gemm {
  enum class Pass { forward, phases, weights };
  using Gemm::Gemm;

  // "conv_phases_wgmma" for the instruction "wgmma".
  std::string entry(const char* instruction) const;
  gpu::Source source(const char* instruction) const;

  Pass pass = Pass::forward;
  // What the loaders see: the window and the weights of a forward convolution. Forward and for phases, src is the image
  // that is read. For the gradient of the weights it is that of the forward pass, and dst is diff_dst.
  ConvProblem layer;
  std::map<std::string, int64_t> constants;  // of a view
};
using ConvGemms = std::vector<std::shared_ptr<ConvGemm>>;

// Each way to put a problem to the tensor cores, with the copies that it needs. It settles the problem's layouts.
ConvGemms lower(ConvProblem& problem, bool for_copy_engine, const PlanContext& device);
ConvGemms lower(ConvBackwardDataProblem& problem, bool for_copy_engine, const PlanContext& device);
ConvGemms lower(ConvBackwardWeightsProblem& problem, bool for_copy_engine, const PlanContext& device);

// The forward convolution, at unit stride, whose windows over diff_dst cover the taps of all phases.
Window window_of_phases(const Window& window);

}  // namespace anydnn::impl::cuda
