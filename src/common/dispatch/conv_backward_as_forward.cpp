// At unit stride, backward data is a forward convolution of diff_dst with flipped weights.
#include "common/problems/conv_backward.hpp"

namespace anydnn::impl {
namespace {

class FlipThenForward final : public Executable {
 public:
  FlipThenForward(std::shared_ptr<const ConvProblem> problem, std::unique_ptr<Executable> flip,
                  std::unique_ptr<Executable> forward, Slot flipped)
      : problem_(std::move(problem)), flip_(std::move(flip)), forward_(std::move(forward)), flipped_(flipped) {}

  void run(const Args& args, Queue& queue) const override {
    Args changed = args;
    changed.set(ANYDNN_ARG_DST, args[flipped_]);
    flip_->run(changed, queue);
    changed.set(ANYDNN_ARG_DST, args[ANYDNN_ARG_DST]);
    changed.set(ANYDNN_ARG_WEIGHTS, args[flipped_]);
    forward_->run(changed, queue);
  }

 private:
  std::shared_ptr<const ConvProblem> problem_;  // forward_ refers to it
  std::unique_ptr<Executable> flip_;
  std::unique_ptr<Executable> forward_;
  Slot flipped_;
};

Answer<Recipe> plan_as_forward(const Implementation& forward, BuildFlip build_flip, ConvBackwardDataProblem& p,
                               const DeviceInfo& device) {
  const auto inner = std::make_shared<ConvProblem>();
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = p.window[i];
    if (a.stride != 1) return decline("the stride is {}; backward it needs 1", a.stride);
    if (a.pad >= a.extent())
      return decline("the padding is {}; backward it must be below the window's {}", a.pad, a.extent());
    inner->window.axes[i] = {a.out, a.in, a.taps, 1, a.step, a.extent() - 1 - a.pad};
  }
  static_cast<Problem&>(*inner) = p;
  inner->aliases.clear();
  inner->src_zero_point = p.src_zero_point;
  inner->weights_zero_point = p.weights_zero_point;
  inner->prop = prop_kind::forward_training;
  inner->weights = p.flipped_weights();
  ScratchLedger own;
  own.book(inner->weights);
  if (size_t& limit = inner->attr.scratchpad_limit; limit != SIZE_MAX)
    limit -= std::min<size_t>(limit, inner->weights.span_bytes());

  Answer<Recipe> answer = forward.plan(*inner, device);
  if (answer.offers.empty()) return answer;
  inner->settle_layouts();
  p.src = inner->src;
  p.dst = inner->dst;
  p.epilogue = inner->epilogue;
  for (Offer<Recipe>& offer : answer.offers) {
    const Slot flipped = offer.scratch.book(inner->weights);
    offer.us +=
        device.launch_us + roofline_us(device, 0, 4 * static_cast<double>(own.bytes()));  // a gather, and its end
    offer.plan = [inner, build_flip, flipped, recipe = std::move(offer.plan)](const Problem& settled, Device& target) {
      return std::make_unique<FlipThenForward>(inner,
                                               build_flip(static_cast<const ConvBackwardDataProblem&>(settled), target),
                                               recipe(*inner, target), flipped);
    };
  }
  return answer;
}

}  // namespace

std::vector<Implementation> with_backward_data(std::vector<Implementation> list, BuildFlip build_flip) {
  for (const Implementation& forward : std::vector(list)) {
    if (*forward.problem_type != typeid(ConvProblem) || std::string_view(forward.name).starts_with("ref")) continue;
    const auto plan = [forward, build_flip](Problem& p, const DeviceInfo& device) {
      return plan_as_forward(forward, build_flip, static_cast<ConvBackwardDataProblem&>(p), device);
    };
    list.push_back({forward.name, forward.alg, &typeid(ConvBackwardDataProblem), plan});
  }
  return list;
}

}  // namespace anydnn::impl
