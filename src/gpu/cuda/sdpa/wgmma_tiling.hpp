// The tilings of sdpa_wgmma.cu, their scores and their schedule.
#pragma once

#include "gpu/cuda/sdpa/staged_attention.hpp"

namespace anydnn::impl::cuda {

// Query q sees the keys from q + reach - window up to, but without, q + reach.
struct KeyBand {
  explicit KeyBand(const SdpaProblem& p);

  int64_t reach, window;
  bool has_window;  // Some query does not see the first key.
  bool is_causal;   // Some query does not see all keys.
};

// wgmma_layout.cuh explains the fields.
struct WgmmaAttentionTiling {
  int warpgroups, block_keys;
  int narrow_keys = 0;
  int stages = 0, query_stages = 0;
  int output_boxes = 1;

  // Returns those that fit the registers and the shared memory.
  static std::vector<WgmmaAttentionTiling> candidates(const SdpaProblem& p, const DeviceInfo& device);

  int rows() const { return 64 * warpgroups; }
  int64_t tiles_per_head(const SdpaProblem& p) const { return div_up(p.src.size(Attention::kToken), rows()); }
  int64_t tiles(const SdpaProblem& p) const { return p.sequence_count() * p.heads() * tiles_per_head(p); }
  int shared_bytes(const SdpaProblem& p) const;
  double us(const StagedAttention& staged, const DeviceInfo& device) const;
  // Returns how many heads run together.
  int64_t section_heads(const SdpaProblem& p, const DeviceInfo& device) const;
};

}  // namespace anydnn::impl::cuda
