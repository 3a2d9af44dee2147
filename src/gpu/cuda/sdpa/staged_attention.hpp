// What both forward kernels of attention for the tensor cores need from a problem.
#pragma once

#include <memory>

#include "common/problems/sdpa.hpp"
#include "gpu/common/jit/source.hpp"
#include "gpu/cuda/gemm/staging.hpp"

namespace anydnn::impl::cuda {

// A warp has registers for the sums of this many channels.
constexpr int64_t kLargestValues = 256;

// In shared memory, heads are cut into boxes of this many channels, whose lines have 128 bytes.
constexpr int kBoxChannels = 64;
constexpr int kBoxLineBytes = 128;
inline int boxes_of(int64_t channels) { return static_cast<int>(div_up(channels, kBoxChannels)); }

// Declines the cards, types and head sizes that neither kernel takes.
std::optional<Decline> check_attention(const SdpaProblem& p, const DeviceInfo& device,
                                       int64_t largest_head = kLargestValues);

// Holds a problem whose queries, keys and values have their channels inside, in lines that start at multiples of 16
// bytes, and the copies that make it so.
struct StagedAttention {
  StagedAttention(const SdpaProblem& given, const PlanContext& context);

  SdpaProblem problem;
  Staging staging;
};

// Defines the macros that the wrappers of the matrix instructions need.
void define_operand_type(gpu::Source& source, DataType type);

}  // namespace anydnn::impl::cuda
