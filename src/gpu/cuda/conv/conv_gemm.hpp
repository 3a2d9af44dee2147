// Lowers each pass of a convolution to an implicit GEMM. The *_geometry.cuh files are the device's side of this.
#pragma once

#include "common/problems/conv_backward.hpp"
#include "gpu/cuda/gemm/gemm_shape.hpp"

namespace anydnn::impl::cuda {

struct ConvGemm : Gemm {
  enum class Pass { forward, phases, weights };
  using Gemm::Gemm;

  // Returns the kernel's name, such as "conv_phases_wgmma" for the instruction "wgmma".
  std::string entry(const char* instruction) const;
  gpu::Source source(const char* instruction) const;

  Pass pass = Pass::forward;
  // The loaders see every pass as this forward convolution. In the forward and backward-data passes, its src is the
  // image that is read. For the gradient of the weights, its src is the forward src and its dst is diff_dst.
  ConvProblem layer;
  // A rewrite gives these macros and launch arguments to the kernel.
  std::map<std::string, int64_t> constants, sizes;
};
using ConvGemms = std::vector<std::shared_ptr<ConvGemm>>;

// These settle the problem's layouts, and return each GEMM that can compute it, with the copies that it needs.
ConvGemms lower(ConvProblem& problem, bool use_tma, const PlanContext& device);
ConvGemms lower(ConvBackwardDataProblem& problem, bool use_tma, const PlanContext& device);
ConvGemms lower(ConvBackwardWeightsProblem& problem, bool use_tma, const PlanContext& device);

// Returns the forward window of unit stride over diff_dst that covers the taps of all phases.
Window window_of_phases(const Window& window);

}  // namespace anydnn::impl::cuda
