#include "common/composite/composites.hpp"

#include <cmath>

#include "common/composite/rnn.hpp"
#include "common/problems/composite.hpp"

namespace anydnn::impl {
namespace {

Tensor without_blocks(const Tensor& tensor) {
  return tensor.laid_out(tensor.is_plain() ? tensor.order() : channels_last_order(tensor.rank()));
}

// Each source is copied into its part of dst. If those parts are no tensors, or an epilogue follows, they are first
// joined in the scratchpad.
Answer<KernelFactory> plan_concat(ConcatProblem& p, const PlanContext& context) {
  Recipe recipe(p, context);
  const Place dst{p.dst, ANYDNN_ARG_DST};
  const bool is_copy = p.epilogue.steps.empty() && bits_of(p.dst.type) >= 8;  // A part cannot start inside a byte.
  const bool is_direct = is_copy && p.has_whole_blocks(p.dst);
  const Place whole =
      is_direct ? dst : recipe.scratch(without_blocks(p.dst).retyped(is_copy ? p.dst.type : recipe.wide_type()));
  int64_t start = 0;
  for (size_t i = 0; i < p.sources.size(); start += p.sources[i++].size(p.axis)) {
    Place part{whole.tensor, whole.source, bytes_for(whole.tensor.type, whole.tensor.offset_along(p.axis, start))};
    Axis& axis = part.tensor.axes[p.axis];
    axis.size = p.sources[i].size(p.axis);
    axis.padded = round_up(axis.size, whole.tensor.block_size(p.axis));
    recipe.copy({p.sources[i], p.id_of(i)}, part, {p.scalings[i]});
  }
  if (!is_direct) recipe.copy(whole, dst, {p.epilogue});
  return recipe.finish();
}

// The other sources are steps of the first one's epilogue. A kernel's parameters are limited, so many take several
// passes.
Answer<KernelFactory> plan_sum(SumProblem& p, const PlanContext& context) {
  constexpr size_t kSourcesPerPass = 16;
  Recipe recipe(p, context);
  Place from{p.sources[0], p.id_of(0)};
  Epilogue steps;
  if (p.scales[0] != 1) steps.steps.push_back({.alg = algorithm::eltwise_linear, .alpha = p.scales[0], .beta = -0.F});
  for (size_t i = 1; i < p.sources.size(); ++i) {
    if (i % kSourcesPerPass == 0) {
      const Place partial =
          i == kSourcesPerPass ? recipe.scratch(p.dst.retyped(recipe.wide_type()).laid_out_like(p.dst)) : from;
      recipe.copy(from, partial, {std::exchange(steps, {})});
      from = partial;
    }
    steps.steps.push_back({.kind = Step::Kind::sum, .alpha = p.scales[i], .operand = {p.id_of(i), p.sources[i]}});
  }
  steps.steps.insert(steps.steps.end(), p.epilogue.steps.begin(), p.epilogue.steps.end());
  recipe.copy(from, {p.dst, ANYDNN_ARG_DST}, {steps});
  return recipe.finish();
}

// With the axis cut in two, a shuffle is a copy between two orders of those.
Answer<KernelFactory> plan_shuffle(ShuffleProblem& p, const PlanContext& context) {
  Recipe recipe(p, context);
  const Place src{p.src, ANYDNN_ARG_SRC};
  const Place dst{p.dst, ANYDNN_ARG_DST};
  const bool stages_src = p.src.block_size(p.axis) > 1;
  const bool stages_dst = p.dst.block_size(p.axis) > 1 || !p.epilogue.steps.empty();
  const Place from = stages_src ? recipe.scratch(without_blocks(p.src)) : src;
  const Place to = stages_dst ? recipe.scratch(without_blocks(p.dst).retyped(p.src.type)) : dst;

  const int64_t groups = p.src.size(p.axis) / p.group_size;
  const auto cut = [&](Place place, int64_t member_step, int64_t group_step) {
    const int64_t stride = place.tensor.stride(p.axis);
    place.tensor = place.tensor.with_implied_axes(p.axis, 1);
    place.tensor.axes[p.axis] = {p.group_size, p.group_size, member_step * stride};
    place.tensor.axes[p.axis + 1] = {groups, groups, group_step * stride};
    return place;
  };
  if (stages_src) recipe.copy(src, from);
  recipe.copy(cut(from, 1, p.group_size), cut(to, groups, 1));
  if (stages_dst) recipe.copy(to, dst, {p.epilogue});
  return recipe.finish();
}

// diff_weights is the sum of min(src, 0) * diff_dst. It comes first, because diff_src may overwrite diff_dst.
Answer<KernelFactory> plan_prelu_backward(PreluBackwardProblem& p, const PlanContext& context) {
  Recipe recipe(p, context);
  const Place diff_dst{p.src, ANYDNN_ARG_SRC};
  const Place diff_weights{p.diff_weights, ANYDNN_ARG_DIFF_WEIGHTS};
  const bool is_shared = p.diff_weights.sizes() != p.src.sizes();
  const Place products =
      is_shared ? recipe.scratch(p.src.retyped(recipe.wide_type()).laid_out_like(p.src)) : diff_weights;
  // The operand needs an id of its own, since the step's src is another tensor.
  const Epilogue times_gradient{
      {{.alg = algorithm::eltwise_clip, .alpha = -HUGE_VALF},
       {.kind = Step::Kind::binary, .alg = algorithm::binary_mul, .operand = {ANYDNN_ARG_DIFF_DST, p.src}}}};
  recipe.copy({p.input(), kArgSaved}, products, {times_gradient, {{ANYDNN_ARG_DIFF_DST, diff_dst}}});
  if (is_shared) recipe.reduce(products, diff_weights);
  recipe.copy(diff_dst, {p.dst, ANYDNN_ARG_DST}, {p.epilogue});
  return recipe.finish();
}

Answer<KernelFactory> plan_rnn(RnnProblem& p, const PlanContext& context) {
  Recipe recipe(p, context);
  p.is_backward() ? add_rnn_backward(p, recipe) : add_rnn_forward(p, recipe);
  return recipe.finish();
}

template <class Concrete>
Implementation composite(const char* name, Answer<KernelFactory> (*plan)(Concrete&, const PlanContext&)) {
  const auto settle_and_plan = [plan](Problem& problem, const PlanContext& context) {
    problem.settle_layouts();
    return plan(static_cast<Concrete&>(problem), context);
  };
  // The steps check the types.
  return {.name = name,
          .alg = algorithm::undef,
          .problem_type = &typeid(Concrete),
          .plan = settle_and_plan,
          .types = TypeSet::all()};
}

}  // namespace

Implementation nested_concat() { return composite("nested_concat", plan_concat); }
Implementation nested_rnn() { return composite("nested_rnn", plan_rnn); }
Implementation nested_sum() { return composite("nested_sum", plan_sum); }
Implementation nested_shuffle() { return composite("nested_shuffle", plan_shuffle); }
Implementation nested_prelu_backward() { return composite("nested_prelu", plan_prelu_backward); }

}  // namespace anydnn::impl
