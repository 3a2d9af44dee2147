// The tilings of sdpa_backward_wgmma.cu, their scores, and the order of their tiles.
#pragma once

#include "gpu/cuda/sdpa_backward/pass.hpp"

namespace anydnn::impl::cuda::backward_attention {

// The kernel explains these under the names of their macros.
struct Pipeline {
  int a_stages = 1;
  int staging_buffers = 1;
  int a_in_registers = 0;
  bool scores_first = false;
  bool exponentials_first = false;
  bool fetches_early = false;
};

struct WgmmaTiling : TiledPass {
  static constexpr int kWarpgroupRows = 64;

  Pipeline pipeline = {};
  int b_stages = 0;
  double score = 0;

  // Returns the tilings that fit the card, with their scores.
  static std::vector<WgmmaTiling> candidates(const Pass& pass, const SdpaBackwardProblem& p, const DeviceInfo& device);

  int consumers() const { return rows / kWarpgroupRows; }
  int shared_bytes() const;

  struct Schedule {
    int64_t blocks, section_heads;
  };
  // Chooses the grid and the sections that keep the SMs busy most evenly. Neither changes the order of any sum.
  Schedule schedule(const SdpaBackwardProblem& p, const DeviceInfo& device) const;
};

}  // namespace anydnn::impl::cuda::backward_attention
