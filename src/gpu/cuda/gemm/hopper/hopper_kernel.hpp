// Builds and launches a kernel on gemm.cuh. An implementation adds only its source and its maps.
#pragma once

#include "gpu/cuda/gemm/hopper/hopper_gemm.hpp"
#include "gpu/cuda/gemm/tensor_map.hpp"

namespace anydnn::impl::cuda {

class HopperKernel {
 public:
  using Plan = HopperGemm;
  // Adds an offer for each tiling, with the size of K block that scores best.
  static void offer(const std::shared_ptr<const Gemm>& gemm, const std::vector<int>& k_bytes_choices,
                    const DeviceInfo& device, std::vector<Offer<Plan>>& offers);

  void run(const Args& args, impl::Queue& queue) const;

 protected:
  struct Factor {
    int id;
    TensorMapper mapper;
  };
  // `factors` are the planes of A, and then those of B.
  HopperKernel(const Plan& plan, gpu::Source source, const char* entry, std::vector<Factor> factors,
               impl::Device& device);

 private:
  struct Caching {
    uint32_t prefetched_k_blocks;
    uint32_t evict_dst_first;
  };

  std::shared_ptr<Problem> results_;
  std::vector<Factor> factors_;  // The tensors that the staged output moves come after A and B.
  Staging::Copier copier_;
  Extent extent_;
  Caching caching_{};
  std::optional<gpu::ResultWriter> writer_;
  gpu::SizedKernel kernel_;
};

}  // namespace anydnn::impl::cuda
