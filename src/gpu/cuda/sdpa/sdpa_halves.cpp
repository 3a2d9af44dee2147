// Forward attention whose values are too wide for a warp's registers. It runs once for each half of their channels, and
// so computes the scores twice.
#include "common/composite/recipe.hpp"
#include "gpu/cuda/sdpa/staged_attention.hpp"

namespace anydnn::impl::cuda {
namespace {

Answer<KernelFactory> plan_halves(Problem& problem, const PlanContext& context) {
  auto& p = static_cast<SdpaProblem&>(problem);
  if (p.value_size() <= kLargestValues)
    return decline("the values have {} channels; it is for more than {}", p.value_size(), kLargestValues);
  if (!p.operands().empty()) return decline("its post-ops have operands");
  p.settle_layouts();
  Recipe recipe(p, context);
  const int64_t half = round_up(div_up(p.value_size(), 2), kBoxChannels);
  for (const int64_t first : {int64_t{0}, half}) {
    const int64_t count = std::min(half, p.value_size() - first);
    const Place values = Place{p.values, ANYDNN_ARG_VALUES}.slice(Attention::kChannel, first, count);
    const Place dst = Place{p.dst, ANYDNN_ARG_DST}.slice(Attention::kChannel, first, count);
    SdpaProblem step = p;
    step.aliases.clear();
    step.values = values.tensor;
    step.dst = dst.tensor;
    if (auto refusal = check_attention(step, context, Attention::kLargestHead)) return *refusal;
    recipe.add(step, {{ANYDNN_ARG_VALUES, values}, {ANYDNN_ARG_DST, dst}});
  }
  return recipe.finish();
}

}  // namespace

Implementation sdpa_halves() {
  return {
      .name = "sdpa_mma_halves", .alg = algorithm::undef, .problem_type = &typeid(SdpaProblem), .plan = plan_halves};
}

}  // namespace anydnn::impl::cuda
