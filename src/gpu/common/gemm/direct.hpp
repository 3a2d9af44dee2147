// The direct kernels take every shape, layout and type, and need no scratchpad: a thread computes one result.
#pragma once

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/gemm/summing_kernel.hpp"

namespace anydnn::impl::gpu {

struct NoPlan {};

// Scores a kernel for sums of `terms` products. Every product has two loads of its own, and a thread waits for them in
// turn.
inline Answer<NoPlan> plan_direct(Problem& p, int64_t terms, const DeviceInfo& device) {
  p.settle_layouts();
  constexpr double kShareOfPeak = 0.03;  // The kernels reach this share of the f32 rate.
  constexpr double kUsPerTerm = 0.03;    // A thread waits this long for the loads of one term.
  const double flops = 2 * static_cast<double>(terms) * static_cast<double>(p.dst.elements());
  const double compute_us = flops / (kShareOfPeak * device.f32_rate) + kUsPerTerm * static_cast<double>(terms);
  return Offer<NoPlan>{.plan = {}, .us = roofline_us(device, compute_us, 3 * p.argument_bytes())};
}

// Does the same for the kinds of problem that obey the split-K attribute.
inline Answer<NoPlan> plan_unsplit(Problem& p, int64_t terms, const DeviceInfo& device) {
  if (splits_to_offer(p.attr, terms, {}).front().count > 1) return decline("it lacks the split-K that was asked for");
  return plan_direct(p, terms, device);
}

// Defines the macros for exact_sums.h, for sums of so many terms. The kernel's positions in the factors range over
// `src` and `weights`.
template <class Product>
void define_exact_sums(Source& source, const Product& p, int64_t terms, const Tensor& src, const Tensor& weights) {
  source.define("LONG_SUMS", !p.is_integer() && terms > kLongestChain);
  source.define("INTEGER", p.is_integer());
  source.define("STORE_SUM", p.is_integer() && p.dst.type == DataType::s32 && p.epilogue.steps.empty());
  if (p.src_zero_point) define_tensor(source, "src_zero", p.src_zero_point.tensor, src);
  if (p.weights_zero_point) define_tensor(source, "weights_zero", p.weights_zero_point.tensor, weights);
}

inline Buffer buffer_of(const Operand& operand, const Args& args) { return operand ? args[operand.arg] : Buffer{}; }

}  // namespace anydnn::impl::gpu
