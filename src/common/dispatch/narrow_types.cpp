#include "common/dispatch/adapters.hpp"
#include "common/problems/elementwise.hpp"

namespace anydnn::impl {
namespace {

// Returns the tensors that every problem has, by the id of their argument. A sum post-op's shares that of dst.
std::vector<std::pair<int, Tensor*>> shared_tensors(Problem& problem) {
  std::vector<std::pair<int, Tensor*>> tensors{{ANYDNN_ARG_SRC, &problem.src}, {ANYDNN_ARG_DST, &problem.dst}};
  for (Operand* operand : problem.operands()) tensors.emplace_back(operand->arg, &operand->tensor);
  for (auto& [id, alias] : problem.aliases) {
    if (alias.whole && (id == ANYDNN_ARG_SRC || id == ANYDNN_ARG_DST)) tensors.emplace_back(id, &alias.whole);
  }
  return tensors;
}

Answer<KernelFactory> widen_then_plan(const Implementation& inner, Problem& problem, const PlanContext& context) {
  std::map<int, DataType> narrow;
  const auto tensors = shared_tensors(problem);
  for (const auto& [id, tensor] : tensors) {
    if (is_narrow(tensor->type)) narrow[id] = tensor->type;
  }
  if (narrow.empty()) return inner.answer(problem, context);
  for (const auto& [id, tensor] : tensors) {
    if (narrow.contains(id) && narrow.at(id) != tensor->type)
      return decline("{} is read as both {} and {}", argument_name(id), narrow.at(id), tensor->type);
  }

  const auto retype = [&](bool widens) {
    for (const auto& [id, tensor] : shared_tensors(problem)) {
      if (narrow.contains(id)) tensor->type = widens ? DataType::f32 : narrow.at(id);
    }
  };
  retype(true);
  Answer<KernelFactory> answer = inner.answer(problem, context);
  problem.settle_layouts();
  NestedPlan last{problem.clone(), {}};
  retype(false);
  if (answer.offers.empty()) return answer;

  NestedSequence widening;
  std::vector<NestedOffer> narrowing;
  for (const Argument& argument : last.problem->arguments()) {
    if (!narrow.contains(argument.id) || argument.tensor.elements() == 0) continue;
    const Tensor& wide = argument.tensor;
    const Tensor stored = wide.retyped(narrow.at(argument.id));
    const Slot copy = widening.ledger.book(wide);
    last.route(argument.id, copy);
    const bool aligned = problem.aligned && argument.streamed;
    if (argument.read) {
      std::optional<NestedOffer> step = best_nested(ElementwiseProblem::copy(stored, wide, aligned), context);
      if (!step) return decline("nothing on its device converts {} {}", argument_name(argument.key), stored);
      step->plan.route(ANYDNN_ARG_SRC, argument.id).route(ANYDNN_ARG_DST, copy);
      widening.add(*step);
    }
    if (argument.written) {
      std::optional<NestedOffer> step = best_nested(ElementwiseProblem::copy(wide, stored, aligned), context);
      if (!step) return decline("nothing on its device writes {} {}", argument_name(argument.key), stored);
      step->plan.route(ANYDNN_ARG_SRC, copy).route(ANYDNN_ARG_DST, argument.id);
      narrowing.push_back(*step);
    }
  }
  return widening.before_each(std::move(answer), last, narrowing);
}

}  // namespace

Implementation with_narrow_types(const Implementation& inner) { return adapted(inner, widen_then_plan); }

}  // namespace anydnn::impl
