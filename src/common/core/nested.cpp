#include "common/core/nested.hpp"

namespace anydnn::impl {
namespace {

// Returns why an opaque layout rules out the implementation, if one does.
std::string unknown_layout(const std::vector<Argument>& opaque, const Implementation& implementation,
                           const PlanContext& context) {
  for (const Argument& argument : opaque) {
    if (!(context.backend + ":" + implementation.name).starts_with(argument.tensor.opaque.owner))
      return fmt::format("{} is {}, a layout that it does not know", argument_name(argument.key), argument.tensor);
  }
  return {};
}

}  // namespace

std::vector<Argument> opaque_arguments(const Problem& problem) {
  std::vector<Argument> result = problem.arguments();
  std::erase_if(result, [](const Argument& argument) { return !argument.tensor.opaque; });
  return result;
}

Answer<NestedPlan> plan_nested(const Implementation& implementation, const Problem& problem,
                               const PlanContext& context) {
  return plan_nested(implementation, problem, context, opaque_arguments(problem));
}

Answer<NestedPlan> plan_nested(const Implementation& implementation, const Problem& problem, const PlanContext& context,
                               const std::vector<Argument>& opaque) {
  const std::shared_ptr<Problem> own = problem.clone();
  std::string reason = own->adopt_algorithm(implementation.alg);
  if (reason.empty()) reason = unknown_layout(opaque, implementation, context);
  if (!reason.empty()) return Decline{reason};

  Answer<KernelFactory> answer = implementation.answer(*own, context);
  if (!answer.offers.empty()) own->settle_layouts();
  Answer<NestedPlan> nested = Decline{std::move(answer.reason)};
  nested.offers.reserve(answer.offers.size());
  for (Offer<KernelFactory>& offer : answer.offers)
    nested.offers.push_back(offer.with_plan(NestedPlan{own, std::move(offer.plan)}));
  return nested;
}

std::optional<NestedOffer> best_nested(const Problem& problem, const PlanContext& context) {
  const std::vector<Argument> opaque = opaque_arguments(problem);
  std::optional<NestedOffer> best;
  std::pair<bool, double> best_key;
  for (const Implementation& implementation : context.implementations) {
    if (*implementation.problem_type != typeid(problem)) continue;
    for (NestedOffer& offer : plan_nested(implementation, problem, context, opaque).offers) {
      const std::pair key(implementation.is_reference, offer.us);
      if (std::cmp_greater(offer.scratch.bytes(), problem.attr.scratchpad_limit) || (best && key >= best_key)) continue;
      best = std::move(offer);
      best_key = key;
    }
  }
  return best;
}

void NestedPrimitive::run(const Args& parent, Queue& queue, int64_t round) const {
  Args own = parent;
  for (const auto& [id, source, offset, advance] : plan_.routes) {
    const auto find = [&]<class Source>(const Source& where) {
      if constexpr (std::is_same_v<Source, Buffer>) {
        return where;
      } else {
        return parent[where];
      }
    };
    own.set(id, std::visit(find, source) + (offset + round * advance));
  }
  own.enter_scratch(plan_.scratch);
  executable_->run(own, queue);
}

void NestedSequence::add(const NestedOffer& step) {
  loops_.back().steps.push_back(step.plan);
  if (step.scratch.bytes() > largest_.bytes()) largest_ = step.scratch;
  us_ += step.us * static_cast<double>(loops_.back().rounds);
  needs_alignment_ = needs_alignment_ || step.needs_alignment;
}

Answer<KernelFactory> NestedSequence::before_each(Answer<KernelFactory> answer, NestedPlan main,
                                                  const std::vector<NestedOffer>& after) const {
  for (Offer<KernelFactory>& offer : answer.offers) {
    NestedSequence sequence = *this;
    main.factory = offer.plan;
    sequence.add(offer.with_plan(main));
    for (const NestedOffer& step : after) sequence.add(step);
    offer = sequence.finish(offer.variant);
  }
  return answer;
}

Offer<KernelFactory> NestedSequence::finish(std::string variant) const {
  ScratchLedger whole = ledger;
  const Slot range = whole.book(largest_);
  std::vector<Loop<NestedPlan>> loops = loops_;
  for (Loop<NestedPlan>& loop : loops) {
    for (NestedPlan& step : loop.steps) step.scratch = range;
  }

  const auto build = [loops = std::move(loops)](const Problem& /*parent*/, Device& device) {
    std::vector<Loop<NestedPrimitive>> built(loops.size());
    for (size_t i = 0; i < loops.size(); ++i) {
      built[i].rounds = loops[i].rounds;
      for (const NestedPlan& step : loops[i].steps) built[i].steps.emplace_back(step, device);
    }
    return make_executable([built = std::move(built)](const Args& args, Queue& queue) {
      for (const Loop<NestedPrimitive>& loop : built) {
        for (int64_t round = 0; round < loop.rounds; ++round) {
          for (const NestedPrimitive& step : loop.steps) step.run(args, queue, round);
        }
      }
    });
  };
  return {
      .plan = build, .us = us_, .scratch = whole, .variant = std::move(variant), .needs_alignment = needs_alignment_};
}

}  // namespace anydnn::impl
