#include "common/dispatch/input_conversions.hpp"

#include "common/dispatch/adapters.hpp"
#include "common/problems/elementwise.hpp"

namespace anydnn::impl {
namespace {

Answer<KernelFactory> convert_then_plan(const Implementation& inner, Problem& problem, const PlanContext& context) {
  if (problem.conversions.empty()) return inner.answer(problem, context);
  const std::vector<InputConversion> conversions = std::exchange(problem.conversions, {});
  Answer<KernelFactory> answer = inner.answer(problem, context);
  problem.settle_layouts();
  NestedPlan last{problem.clone(), {}};
  problem.conversions = conversions;
  if (answer.offers.empty()) return answer;

  NestedSequence converting;
  for (auto each = conversions.rbegin(); each != conversions.rend(); ++each) {
    if (each->to.elements() == 0) continue;
    const bool is_streamed = each->id < ANYDNN_ARG_ATTR_SCALES;
    ElementwiseProblem p = ElementwiseProblem::copy(each->from, each->to, problem.aligned && is_streamed);
    p.epilogue = each->epilogue;
    std::optional<NestedOffer> step = best_nested(p, context);
    if (!step) return decline("nothing on its device converts {} {}", argument_name(each->id), each->from);
    const Slot converted = converting.ledger.book(each->to);
    step->plan.routes = last.routes;  // It may read what the earlier steps have made, such as expanded scales.
    step->plan.route(ANYDNN_ARG_SRC, each->id).route(ANYDNN_ARG_DST, converted);
    converting.add(*step);
    last.route(each->id, converted);
  }
  for (Offer<KernelFactory>& offer : answer.offers) {
    NestedSequence sequence = converting;
    last.factory = offer.plan;
    sequence.add(offer.with_plan(last));
    offer = sequence.finish(offer.variant);
  }
  return answer;
}

}  // namespace

void expand_groups_first(Problem& problem, int id, const Tensor& tensor) {
  for (const int arg : {ANYDNN_ARG_ATTR_SCALES | id, ANYDNN_ARG_ATTR_ZERO_POINTS | id}) {
    const Tensor full = quantization_operand(problem.attr, arg, tensor).tensor;
    if (!full || !problem.attr.quantization.at(arg).has_groups()) continue;
    const Dims& groups = problem.attr.quantization.at(arg).groups;
    require(tensor.rank() >= 2, "{} has groups, which need 2 dimensions, but the tensor is {}", argument_name(arg),
            tensor);
    // Each of the last two axes becomes the groups and the places within one, along which the values broadcast.
    Dims from{1};
    for (int d = 0; d + 2 < full.rank(); ++d) from[0] *= full.size(d);
    Dims to = from;
    for (const int i : {0, 1}) {
      const int d = full.rank() - 2 + i;
      const bool is_divided = full.size(d) > 1 && !tensor.axes[d].runtime_size;
      require(!is_divided || full.size(d) % groups[i] == 0,
              "{} has groups of {}, which do not divide dimension {} of {}", argument_name(arg), groups, d, tensor);
      const int64_t group = is_divided ? groups[i] : 1;
      from.insert(from.end(), {full.size(d) / group, 1});
      to.insert(to.end(), {full.size(d) / group, group});
    }
    problem.conversions.push_back({arg, Tensor::row_major(from, full.type), Tensor::row_major(to, full.type), {}});
  }
}

Implementation with_input_conversions(const Implementation& inner) {
  Implementation outer = inner;
  outer.types = TypeSet::all();  // The inner one checks the types that it gets.
  outer.plan = [inner](Problem& p, const PlanContext& context) { return convert_then_plan(inner, p, context); };
  return outer;
}

}  // namespace anydnn::impl
