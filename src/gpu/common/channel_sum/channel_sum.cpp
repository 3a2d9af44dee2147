#include "common/problems/channel_sum.hpp"
#include "common/core/implementation.hpp"
#include "gpu/common/reduce/channel_sums.hpp"

namespace anydnn::impl::gpu {
namespace {

// The gradient of a bias is the first sum of a pass that has no pivot.
class BiasGradient {
 public:
  using Problem = ChannelSumProblem;
  using Plan = ChannelSums::Plan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    if (const std::string obstacle = obstacle_to_mapping(p.dst.elements()); !obstacle.empty()) return Decline{obstacle};
    ScratchLedger ledger;
    const Plan plan(as_normalization(p), device, ledger);
    return Offer<Plan>{.plan = plan, .us = plan.us, .scratch = ledger, .needs_alignment = p.aligned};
  }

  BiasGradient(const Problem& p, const Plan& plan, impl::Device& device) : sums_(as_normalization(p), plan, device) {}

  void run(const Args& args, Queue& queue) const {
    Args own = args;
    own.set(ANYDNN_ARG_MEAN, args[ANYDNN_ARG_DST]);
    sums_.run(own, queue);
  }

 private:
  static BatchNormalizationProblem as_normalization(const Problem& sum) {
    BatchNormalizationProblem p;
    p.kind = primitive::kind::batch_normalization;
    p.prop = prop_kind::forward_inference;
    p.has_global_stats = true;
    p.attr = sum.attr;
    p.aligned = sum.aligned;
    p.src = p.dst = sum.src;
    p.mean = sum.dst;
    return with_flat_images(p);
  }

  ChannelSums sums_;
};

}  // namespace

Implementation channel_sum() { return describe<BiasGradient>("channel_sum"); }

}  // namespace anydnn::impl::gpu
