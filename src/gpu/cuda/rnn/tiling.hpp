// The ways to spread a layer's recurrent weights over a block or a cluster, and their scores.
#pragma once

#include "common/core/implementation.hpp"
#include "common/problems/rnn.hpp"
#include "gpu/cuda/rnn/operands.h"

namespace anydnn::impl::cuda {

struct RnnTiling {
  static constexpr int kWarpThreads = 32;
  static constexpr int kLaneBytes = 16;  // A lane holds this much of an A fragment.
  static constexpr int kElementBytes = 2;

  int gates = 0;
  int cluster = 1;          // This many blocks share out the channels.
  int tiles = 1;            // They take this many times kTileSequences sequences.
  int channels = 0;         // These are the hidden channels, rounded up to whole warps and blocks of K.
  int register_blocks = 0;  // This many blocks of K lie in registers, and the others in shared memory.

  int sequences() const { return tiles * kTileSequences; }
  int k_blocks() const { return channels / kBlockOfK; }
  int warps() const { return channels / kWarpChannels / cluster; }
  int threads() const { return warps() * kWarpThreads; }
  int exchange_bytes() const;
  int shared_bytes() const {
    return exchange_bytes() + (k_blocks() - register_blocks) * gates * threads() * kLaneBytes;
  }
  // Counts the clusters of a layer's launch: one for each direction of each slice of the batch.
  int64_t clusters(const RnnProblem& p) const { return div_up(p.batch(), sequences()) * p.directions(); }
};

// Returns the tilings that fit. Each score is that of one layer.
Answer<RnnTiling> rnn_tilings(const RnnProblem& p, const DeviceInfo& device);

}  // namespace anydnn::impl::cuda
