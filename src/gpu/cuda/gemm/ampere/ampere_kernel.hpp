// Plans, builds and launches a kernel on gemm.cuh. An implementation adds only its source and its A and B.
#pragma once

#include "gpu/cuda/gemm/gemm_shape.hpp"

namespace anydnn::impl::cuda {

class AmpereKernel {
 public:
  struct Tiling {
    int m, n;  // n counts the columns of one accumulator set.
    int warps_m, warps_n;
    double share_of_peak;  // Larger warp tiles need fewer loads for each multiplication.
  };
  // A factor is the argument that is A or B, with the width of the vectors in which it is copied.
  struct Factor {
    Factor(int arg, const Tensor& tensor, int axis, int64_t neighbours, bool aligned);
    int id;
    int vector_width;
  };
  using Factors = std::array<Factor, 4>;  // A and B have two entries each. A single plane is listed twice.
  struct Plan {
    std::shared_ptr<const Gemm> gemm;
    Factors factors;
    Tiling tiling;
    int stages;
    TileWalk walk;
    gpu::SplitPlan slices = {};
  };
  // Adds an offer for each tiling.
  static void offer(const std::shared_ptr<const Gemm>& gemm, const Factors& factors, const DeviceInfo& device,
                    std::vector<Offer<Plan>>& offers);

  void run(const Args& args, impl::Queue& queue) const;

 protected:
  AmpereKernel(const Plan& plan, gpu::Source source, const char* entry, impl::Device& device);

 private:
  Plan plan_;
  Staging::Copier copier_;
  gpu::ResultWriter writer_;
  gpu::SizedKernel kernel_;
  Extent extent_{};
};

}  // namespace anydnn::impl::cuda
