// What the convolutions on the tensor cores have in common.
#pragma once

#include <numeric>
#include <optional>

#include "common/conv.hpp"
#include "common/implementation.hpp"
#include "gpu/common/indexing.hpp"

namespace anydnn::impl::cuda {

// Their kernels count rows, depth and tiles in 32 bits.
inline std::optional<Decline> check_for_tensor_cores(const ConvProblem& p) {
  if (p.is_integer()) return decline("src is {}; it takes f16, bf16 or f32", p.src.type);
  if (p.src.type == DataType::f32 && !p.attr.permits_tf32())
    return decline("it would compute f32 as tf32, but the fpmath mode is strict");
  if (p.src.elements() == 0) return decline("src {} is empty", p.src.sizes());
  const int64_t tiles = div_up(p.pixels(), 64) * div_up(p.group_oc(), 16) * p.groups();
  const int64_t largest = std::max({p.pixels(), p.weights.elements(), p.src.size(1), 8 * tiles});
  if (largest > kMaxInt32 / 2)
    return decline("it counts to {} in pixels, weights or tiles; the limit is 2^30", largest);
  return std::nullopt;
}

// Operations per microsecond.
inline double tensor_rate(const DeviceInfo& device, DataType type) {
  return device.tensor_rate * 2 / static_cast<double>(size_of(type));
}

// The same through mma.sync: Hopper's full rate needs wgmma.
inline double mma_rate(const DeviceInfo& device, DataType type) {
  return tensor_rate(device, type) * (device.arch == 90 ? 0.55 : 1);
}

// The longest vector of up to 8 channels that stays inside a group of `channels`.
inline int run_of(const Tensor& tensor, int axis, int64_t channels, bool aligned) {
  return static_cast<int>(
      std::gcd<int64_t>(std::gcd<int64_t>(channels, 8), gpu::vector_length({&tensor}, axis, aligned)));
}

// The operands that have one value for each column, or one in all. A kernel keeps a few of them in registers.
inline std::vector<Operand> channel_operands(const Epilogue& epilogue) {
  constexpr size_t kMost = 3;
  std::vector<Operand> result;
  for (const Operand* operand : epilogue.operands()) {
    if (operand->varies_only_along(1) && operand->arg != ANYDNN_ARG_DST && result.size() < kMost)
      result.push_back(*operand);
  }
  return result;
}

}  // namespace anydnn::impl::cuda
