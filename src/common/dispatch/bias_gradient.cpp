#include <algorithm>

#include "common/dispatch/adapters.hpp"
#include "common/problems/channel_sum.hpp"

namespace anydnn::impl {
namespace {

Answer<KernelFactory> plan_then_sum(const Implementation& inner, Problem& problem, const PlanContext& context) {
  Answer<KernelFactory> answer = inner.plan(problem, context);
  const auto* with_bias = dynamic_cast<const WithBiasGradient*>(&problem);
  if (with_bias == nullptr || !with_bias->diff_bias || answer.offers.empty()) return answer;

  problem.settle_layouts();
  const std::vector<Argument> all = problem.arguments();
  const Argument& diff_dst = *std::ranges::find(all, ANYDNN_ARG_DIFF_DST, &Argument::key);
  ChannelSumProblem p;
  p.attr.scratchpad_limit = problem.attr.scratchpad_limit;
  p.aligned = problem.aligned;
  p.src = as_ncdhw(diff_dst.tensor);
  p.dst = as_ncdhw(with_bias->diff_bias.with_implied_axes(0, 1));
  std::optional<NestedOffer> sum = best_nested(p, context);
  if (!sum) return decline("nothing on its device sums diff_dst {} for the bias", diff_dst.tensor);
  sum->plan.route(ANYDNN_ARG_SRC, diff_dst.id).route(ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_BIAS);

  return NestedSequence().before_each(std::move(answer), {problem.clone(), {}}, {*sum});
}

}  // namespace

Implementation with_bias_gradient(const Implementation& inner) {
  Implementation outer = inner;
  outer.plan = [inner](Problem& p, const PlanContext& context) { return plan_then_sum(inner, p, context); };
  return outer;
}

}  // namespace anydnn::impl
