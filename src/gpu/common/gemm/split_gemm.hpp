// Plans for the tiled GEMM with split-K.
#pragma once

#include "gpu/common/gemm/summing_kernel.hpp"
#include "gpu/common/gemm/tiled_gemm.hpp"

namespace anydnn::impl::gpu {

struct SplitGemm {
  GemmTiling tiling;
  SplitPlan split;

  Grid grid(const GemmShape& shape) const { return {tiling.tiles(shape) * split.at_once(), tiling.threads()}; }
};

// It offers each tiling unsplit, and in the number of slices that suits it best.
Answer<SplitGemm> plan_splits(const Problem& p, const GemmShape& shape, const DeviceInfo& device);

}  // namespace anydnn::impl::gpu
