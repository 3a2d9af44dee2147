// Direct depthwise convolution: forward, backward data and backward weights.
#include <numeric>

#include "common/core/implementation.hpp"
#include "common/problems/conv_backward.hpp"
#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/conv/depthwise.hpp"
#include "gpu/common/gemm/summing_kernel.hpp"
#include "gpu/common/zero_points/zero_points.hpp"

namespace anydnn::impl::gpu {
namespace {

DepthwisePass pass_of(const ConvProblem& p) { return {p.src, p.dst, p.weights, p.window, {1, 1, 1}, p.aligned}; }
DepthwisePass pass_of(const ConvBackwardDataProblem& p) {
  return DepthwisePass::backward(p.src, p.dst, p.weights, p.window, p.aligned);
}
DepthwisePass pass_of(const ConvBackwardWeightsProblem& p) {
  return {.src = p.src,
          .out = p.diff_dst,
          .weights = p.dst,
          .window = p.window,
          .aligned = p.aligned,
          .makes_gradient = true};
}

template <class Convolution>
class Depthwise {
 public:
  using Problem = Convolution;
  struct Plan {
    DepthwiseTiling tiling;
    std::optional<ZeroPointPlan> zero_points = {};
  };

  static Answer<Plan> plan(Problem& p, const PlanContext& device) {
    // A float holds the sum of this many products exactly.
    constexpr int64_t kMostExactTerms = (1 << 24) / (255 * 255);
    const int64_t terms = p.window.taps() * (std::is_same_v<Problem, ConvProblem> ? 1 : p.group_oc());
    if (is_integer(p.src.type) && terms > kMostExactTerms)
      return decline("a sum has {} terms; with integers the limit is {}", terms, kMostExactTerms);
    if (const auto refusal = check_zero_points(p, device)) return *refusal;
    if (has_zero_points(p) && p.dst.type == DataType::s32)
      return decline("with zero points, an s32 dst needs more digits than its f32 sums have");
    settle_depthwise_weights(p.weights);
    p.settle_layouts();
    const DepthwisePass pass = pass_of(p);
    if (const std::string obstacle = pass.obstacle(); !obstacle.empty()) return Decline{obstacle};
    Offer<Plan> corrections{.plan = {}, .us = 0, .needs_alignment = p.aligned};
    if (has_zero_points(p)) {
      corrections.plan.zero_points = plan_zero_points(p, device, corrections.scratch);
      for (const auto& preparation : corrections.plan.zero_points->preparations) corrections.us += preparation.step.us;
    }
    std::vector<Offer<Plan>> offers;
    for (const DepthwiseTiling& t : depthwise_tilings(pass, device)) {
      Offer<Plan>& offer = offers.emplace_back(corrections);
      offer.plan.tiling = t;
      offer.us += t.us(device);
      offer.variant = t.name();
    }
    return offers;
  }

  Depthwise(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), zero_points_(plan.zero_points) {
    const DepthwiseTiling& t = plan.tiling;
    EpilogueForm form{.axis = 1, .vector_width = t.vector_width, .aligned = p.aligned};
    for (const Operand* operand : p.epilogue.operands()) {
      constexpr size_t kMostHeld = 4;
      const bool is_constant = operand->varies_only_along(1) && !operand->is_streamed(p.dst);
      if (is_constant && form.held.size() < kMostHeld) form.held.push_back(*operand);
    }
    Source source = depthwise_source("gpu/common/conv/depthwise.cl", p, pass_of(p), t);
    source.define("BACKWARD", std::is_same_v<Problem, ConvProblem> ? 0 : 1);
    define_tensor(source, "weights", p.weights);
    source.define("WEIGHTS_VEC", std::min(t.vector_width, vector_length({&p.weights}, 0, p.aligned)));
    source.define("STORED_PIXELS", std::gcd(t.strip, pass_of(p).pixels_in_vector()));
    source.define("HELD", static_cast<int64_t>(form.held.size()));
    EpilogueEmitter emitter(source, p.dst, form);
    if (zero_points_) {
      for (const auto& preparation : zero_points_->preparations)
        corrections_.emplace_back(preparation.step.plan, device);
      source.define("SUMS_AS_BITS", false).define("RAW_SUMS", false);
      zero_points_->head->emit(emitter, p);
    }
    emitter.add_last(p.epilogue);
    emitter.finish();
    kernel_ = SizedKernel(device, source, "depthwise", t.grid());
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST]);
    if (zero_points_) {
      for (const NestedPrimitive& correction : corrections_) correction.run(args, queue);
      Args prepared = args;
      for (const auto& [step, id, slot] : zero_points_->preparations) prepared.set(id, args[slot]);
      zero_points_->head->add_args(values, p_, prepared);
    }
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  std::optional<ZeroPointPlan> zero_points_;
  std::vector<NestedPrimitive> corrections_;
  SizedKernel kernel_;
};

// Each group of a column sums one slice.
class DepthwiseWeights {
 public:
  using Problem = ConvBackwardWeightsProblem;
  struct Plan {
    DepthwiseTiling tiling;
    SplitPlan split;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    settle_depthwise_weights(p.dst);
    p.settle_layouts();
    const DepthwisePass pass = pass_of(p);
    if (const std::string obstacle = pass.obstacle(); !obstacle.empty()) return Decline{obstacle};
    std::vector<Offer<Plan>> offers;
    for (DepthwiseTiling& t : depthwise_tilings(pass, device)) {
      for (const SplitK& split : splits_to_offer(p.attr, t.tiles(), {t.map.height})) {
        ScratchLedger ledger;
        SplitPlan slices(p, split, device, ledger);
        slices.spreads_join = true;
        t.map.height = slices.at_once();
        offers.push_back({.plan = {t, slices},
                          .us = t.us(device) + slices.us,
                          .scratch = ledger,
                          .variant = t.name() + slices.suffix(),
                          .needs_alignment = p.aligned});
      }
    }
    return offers;
  }

  DepthwiseWeights(const Problem& p, const Plan& plan, impl::Device& device)
      : kernel_(p, plan.split, {}, source(p, plan), "depthwise_weights", plan.tiling.grid(), device) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes(), args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DIFF_DST]);
    kernel_.launch(values, args, queue);
  }

 private:
  static Source source(const Problem& p, const Plan& plan) {
    const DepthwiseTiling& t = plan.tiling;
    const int64_t terms = div_up(t.tiles(), plan.split.split.count) * t.iterations * t.strip;
    Source source = depthwise_source("gpu/common/conv/depthwise_weights.cl", p, pass_of(p), t);
    return source.define("LONG_SUMS", terms > kLongestChain);
  }

  SummingKernel kernel_;
};

}  // namespace

Implementation depthwise() { return describe<Depthwise<ConvProblem>>("depthwise"); }
Implementation depthwise_backward() { return describe<Depthwise<ConvBackwardDataProblem>>("depthwise_backward"); }
Implementation depthwise_weights() { return describe<DepthwiseWeights>("depthwise_weights"); }

}  // namespace anydnn::impl::gpu
