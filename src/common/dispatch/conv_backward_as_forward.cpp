// At unit stride, backward data is a forward convolution of diff_dst with flipped weights.
#include "common/dispatch/adapters.hpp"

namespace anydnn::impl {
namespace {

double best_us(const Answer<NestedPlan>& answer) {
  return answer.offers.empty() ? HUGE_VAL : std::ranges::min(answer.offers, {}, &NestedOffer::us).us;
}

Answer<KernelFactory> plan_as_forward(const Implementation& forward, BuildFlip build_flip, ConvBackwardDataProblem& p,
                                      const PlanContext& context) {
  for (const WindowAxis& a : p.window.axes) {
    if (a.stride != 1) return decline("the stride is {}; backward it needs 1", a.stride);
    if (a.pad >= a.extent())
      return decline("the padding is {}; backward it must be below the window's {}", a.pad, a.extent());
  }
  ConvProblem inner = p.as_forward();
  inner.prop = prop_kind::forward_training;  // For inference, an implementation might ask for opaque weights.
  // A single tap needs no flip, so a kernel may be faster on the weights as they lie.
  const Answer<NestedPlan> unflipped =
      p.window.taps() == 1 && !p.weights.any ? plan_nested(forward, inner, context) : Decline{};

  inner.weights = p.flipped_weights();
  inner.attr.constant_weights = false;
  NestedSequence flipping;
  const Slot flipped = flipping.ledger.book(inner.weights);
  inner.attr.scratchpad_limit = flipping.ledger.rest_of(inner.attr.scratchpad_limit);
  constexpr double kGatherTraffic = 4;  // The flip reads element by element, and so moves its bytes several times.
  const double flip_bytes = kGatherTraffic * static_cast<double>(flipping.ledger.bytes());
  const double flip_us = context.launch_us + roofline_us(context, 0, flip_bytes);

  Answer<NestedPlan> answer = plan_nested(forward, inner, context);
  const bool flips = best_us(answer) + flip_us <= best_us(unflipped);
  if (!flips) answer = unflipped;
  if (answer.offers.empty()) return Decline{answer.reason};
  const Problem& settled = *answer.offers[0].plan.problem;
  p.src = settled.src;
  p.dst = settled.dst;
  p.epilogue = settled.epilogue;
  p.settle_layouts();

  NestedPlan flip{p.clone(), [build_flip](const Problem& own, Device& device) {
                    return build_flip(static_cast<const ConvBackwardDataProblem&>(own), device);
                  }};
  flipping.add({.plan = flip.route(ANYDNN_ARG_DST, flipped), .us = flip_us});

  std::vector<Offer<KernelFactory>> offers;
  for (NestedOffer& convolution : answer.offers) {
    NestedSequence sequence = flips ? flipping : NestedSequence();
    if (flips) convolution.plan.route(ANYDNN_ARG_WEIGHTS, flipped);
    sequence.add(convolution);
    offers.push_back(sequence.finish(convolution.variant));
  }
  return offers;
}

}  // namespace

std::vector<Implementation> with_backward_data(std::vector<Implementation> list, BuildFlip build_flip) {
  for (const Implementation& forward : std::vector(list)) {
    if (*forward.problem_type != typeid(ConvProblem) || forward.is_reference) continue;
    Implementation& backward = list.emplace_back(forward);
    backward.problem_type = &typeid(ConvBackwardDataProblem);
    backward.plan = [forward, build_flip](Problem& p, const PlanContext& context) {
      return plan_as_forward(forward, build_flip, static_cast<ConvBackwardDataProblem&>(p), context);
    };
  }
  return list;
}

}  // namespace anydnn::impl
