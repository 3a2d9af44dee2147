#pragma once

#include "gpu/common/gemm/gemm_output.hpp"

namespace anydnn::impl::gpu {

// This is a kernel that ends in finish_sums, with its ResultWriter. The problem must outlive it.
class SummingKernel {
 public:
  SummingKernel(const Problem& problem, const SplitPlan& split, const EpilogueForm& form, Source source,
                const char* entry, impl::Device& device)
      : writer_(problem, split, form, source, device), kernel_(build(device, source, entry)) {}

  void launch(const Grid& grid, KernelArgs& own, const Args& args, Queue& queue) const {
    writer_.launch(*kernel_, grid, own, args, queue);
  }

 private:
  ResultWriter writer_;
  KernelPtr kernel_;
};

}  // namespace anydnn::impl::gpu
