// Launches a forward kernel of attention, and the join that follows it if several groups share the keys of a tile.
#pragma once

#include "common/core/scratchpad.hpp"
#include "gpu/common/sdpa/tiling.hpp"

namespace anydnn::impl::gpu {

// Returns the bytes that a forward kernel must move.
double least_bytes(const SdpaProblem& p);

// Decoding has too few tiles to fill a device, so their keys are split.
struct KeySplit {
  static constexpr int64_t kMostParts = 64;

  KeySplit() = default;
  // Books the parts that sdpa_join.cl reads.
  KeySplit(const SdpaProblem& p, int64_t groups, ScratchLedger& ledger);
  // The groups are then a cluster of CUDA, which joins its parts itself.
  static KeySplit in_cluster(int64_t groups);

  bool is_split() const { return count > 1; }
  bool needs_join() const { return is_split() && !is_cluster; }
  const char* suffix() const { return is_cluster ? ":cluster" : is_split() ? ":split" : ""; }

  int64_t count = 1;  // This many groups share the keys of a tile.
  bool is_cluster = false;
  Slot parts = {};
  double bytes = 0;  // The kernel writes this many, and the join reads them.
};

// The kernel's parameters are ATTENTION_PARAMETERS, dst, log_sum_exp, parts and EPILOGUE_PARAMETERS. Its groups find
// their work with enter_tile of scores.h.
class ForwardLaunch {
 public:
  struct Kernel {
    Source source;  // It comes from attention_source.
    const char* entry;
    int tile_rows;
    int threads;
    int shared_bytes = 0;
    int vector_width = 1;  // The kernel's epilogue takes this many channels at once.
  };
  ForwardLaunch(const SdpaProblem& p, const KeySplit& split, Kernel kernel, impl::Device& device);

  void run(const Args& args, Queue& queue) const;

 private:
  const SdpaProblem& p_;
  KeySplit split_;
  SizedKernel main_, join_;
};

}  // namespace anydnn::impl::gpu
