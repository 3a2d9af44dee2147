// The one way to run a primitive inside another. While planning, the parent describes a child problem, takes an offer
// for it, and routes the child's arguments. A sequence of such steps is an offer of the parent's.
//
//   NestedSequence sequence;
//   const Slot copy = sequence.ledger.book(layout);
//   NestedOffer reorder = *best_nested(ElementwiseProblem::copy(p.weights, layout, p.aligned), context);
//   reorder.plan.route(ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS).route(ANYDNN_ARG_DST, copy);
//   sequence.add(reorder);
//   ...
//   return sequence.finish();
#pragma once

#include <optional>
#include <variant>

#include "common/core/implementation.hpp"

namespace anydnn::impl {

struct NestedPlan {
  struct Route {
    int id;
    std::variant<int, Slot, Buffer> source;  // It is an argument of the parent, a slot of its ledger, or constant data.
    int64_t offset;                          // The offset is in bytes.
    int64_t advance = 0;                     // In a loop, each round adds this to the offset.
  };

  std::shared_ptr<const Problem> problem;  // All of its layouts are decided.
  KernelFactory factory;
  std::vector<Route> routes = {};
  Slot scratch = {};  // The child's own slots start here.

  // An argument that is not routed is the parent's argument of the same id.
  NestedPlan& route(int id, decltype(Route::source) source, int64_t offset = 0, int64_t advance = 0) {
    routes.push_back({id, source, offset, advance});
    return *this;
  }
};
using NestedOffer = Offer<NestedPlan>;

// Starts a child problem that has its parent's attributes.
template <class Nested>
Nested nested_in(const Problem& parent, primitive::kind kind) {
  Nested p;
  p.kind = kind;
  p.attr = parent.attr;
  p.attr.constant_weights = false;  // The step's weights may be any tensor of the parent's.
  p.aligned = parent.aligned;
  return p;
}

// Returns one implementation's offers for a problem, which is copied. They may pass its limit on the scratchpad.
Answer<NestedPlan> plan_nested(const Implementation& implementation, const Problem& problem,
                               const PlanContext& context);
// Whoever asks many implementations finds the arguments in opaque layouts once.
std::vector<Argument> opaque_arguments(const Problem& problem);
Answer<NestedPlan> plan_nested(const Implementation& implementation, const Problem& problem, const PlanContext& context,
                               const std::vector<Argument>& opaque);
// Returns the offer that the device's ranking would put first, if any implementation takes the problem.
std::optional<NestedOffer> best_nested(const Problem& problem, const PlanContext& context);

class NestedPrimitive {
 public:
  NestedPrimitive(NestedPlan plan, Device& device)
      : plan_(std::move(plan)), executable_(plan_.factory(*plan_.problem, device)) {}
  void run(const Args& parent, Queue& queue, int64_t round = 0) const;

 private:
  NestedPlan plan_;
  std::unique_ptr<Executable> executable_;
};

// A sequence has steps that run one after another. They share one range of the scratchpad, which follows the parent's
// slots.
class NestedSequence {
 public:
  void add(const NestedOffer& step);
  // The steps that are added from now on form a loop of so many rounds.
  void repeat(int64_t rounds) { loops_.push_back({rounds, {}}); }
  Offer<KernelFactory> finish(std::string variant = {}) const;
  // Makes each offer of an adapted implementation into these steps, then itself as `main` describes it, then `after`.
  Answer<KernelFactory> before_each(Answer<KernelFactory> answer, NestedPlan main,
                                    const std::vector<NestedOffer>& after = {}) const;

  ScratchLedger ledger;  // The parent books here what passes from step to step.

 private:
  template <class Step>
  struct Loop {
    int64_t rounds;
    std::vector<Step> steps;
  };

  std::vector<Loop<NestedPlan>> loops_{{1, {}}};
  ScratchLedger largest_;
  double us_ = 0;
  bool needs_alignment_ = false;
};

// It makes an Executable of a function of (const Args&, Queue&), for a step that is a single launch.
template <class Run>
std::unique_ptr<Executable> make_executable(Run function) {
  struct Wrapped final : Executable {
    explicit Wrapped(Run given) : function(std::move(given)) {}
    void run(const Args& args, Queue& queue) const override { function(args, queue); }
    Run function;
  };
  return std::make_unique<Wrapped>(std::move(function));
}

}  // namespace anydnn::impl
