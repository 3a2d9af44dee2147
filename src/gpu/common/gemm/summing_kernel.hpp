#pragma once

#include "gpu/common/gemm/gemm_output.hpp"

namespace anydnn::impl::gpu {

// This is a kernel that ends in finish_sums, with its ResultWriter. The problem must outlive it.
class SummingKernel {
 public:
  SummingKernel(const Problem& problem, const SplitPlan& split, const EpilogueForm& form, Source source,
                const char* entry, const Grid& grid, impl::Device& device)
      : writer_(problem, split, form, source, device), kernel_(device, source, entry, grid) {}

  // The kernel's own values start with these.
  const LaunchSizes& sizes() const { return kernel_.sizes; }
  void launch(KernelArgs& own, const Args& args, Queue& queue) const { writer_.launch(kernel_, own, args, queue); }

 private:
  ResultWriter writer_;
  SizedKernel kernel_;
};

}  // namespace anydnn::impl::gpu
