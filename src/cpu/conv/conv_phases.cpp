// Backward data and deconvolution as forward convolutions.
//
// The pixels of dst that agree modulo the stride are a phase. The same taps reach them all, so a phase is a convolution
// of unit stride with those taps in reverse, and no multiplication is spent on zeros. Nothing is copied for it: its
// weights and its dst are views with other strides.
#include "cpu/conv/conv_phases.hpp"

#include <numeric>

#include "common/problems/conv_backward.hpp"
#include "common/problems/elementwise.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {

ANYDNN_DECLARE_IMPL(elementwise)

namespace {

struct Phase {
  std::shared_ptr<Problem> problem;  // a convolution, or if no tap reaches the phase the epilogue of a zero
  std::map<int, int64_t> shifts;     // in bytes, by argument
  bool has_taps = true;
  Recipe recipe = {};  // NOLINT(*-redundant-member-init)
};

class Phases final : public Executable {
 public:
  Phases(std::vector<Phase> phases, Device& device) : phases_(std::move(phases)) {
    for (const Phase& phase : phases_) kernels_.push_back(phase.recipe(*phase.problem, device));
  }

  void run(const Args& args, Queue& queue) const override {
    float zero = 0;
    for (size_t i = 0; i < phases_.size(); ++i) {
      Args own = args;
      for (const auto& [arg, bytes] : phases_[i].shifts) own.set(arg, args[arg] + bytes);
      if (!phases_[i].has_taps) own.set(ANYDNN_ARG_SRC, {&zero, 0});
      kernels_[i]->run(own, queue);
    }
  }

 private:
  std::vector<Phase> phases_;
  std::vector<std::unique_ptr<Executable>> kernels_;
};

// As if the stride were 1, and the taps were already reversed.
ConvProblem as_forward(const ConvBackwardDataProblem& p) {
  ConvProblem forward;
  static_cast<Problem&>(forward) = p;
  forward.aliases.clear();
  forward.weights = swap_axes(p.weights, 1);
  forward.src_zero_point = p.src_zero_point;
  forward.weights_zero_point = p.weights_zero_point;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = p.window[i];
    forward.window.axes[i] = {a.out, a.in, a.taps, 1, a.step, a.extent() - 1 - a.pad};
  }
  return forward;
}

// Keeps `count` indices of an axis, from `first` on in steps of `step`. Returns the bytes before the first.
int64_t thin_out(Tensor& tensor, int axis, int64_t first, int64_t step, int64_t count) {
  if (tensor.size(axis) == 1) return 0;
  const int64_t stride = tensor.stride(axis);
  tensor.axes[axis] = {count, count, count > 1 ? stride * step : stride};
  return first * stride * size_of(tensor.type);
}

Phase make_phase(const ConvBackwardDataProblem& p, const std::array<int64_t, 3>& first) {
  ConvProblem conv = as_forward(p);
  Phase phase;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = p.window[i];
    const int64_t pixels = div_up(a.in - first[i], a.stride);
    phase.shifts[ANYDNN_ARG_DST] += thin_out(conv.dst, 2 + i, first[i], a.stride, pixels);
    for (Operand* operand : conv.operands()) {
      const int64_t bytes = thin_out(operand->tensor, 2 + i, first[i], a.stride, pixels);
      if (operand->arg != ANYDNN_ARG_DST) phase.shifts[operand->arg] += bytes;
    }
    // Of the taps, every period-th reaches the phase.
    const int64_t period = a.stride / std::gcd(a.stride, a.step);
    int64_t last = a.taps - 1;
    while (last >= 0 && (last * a.step - first[i] - a.pad) % a.stride != 0) --last;
    phase.has_taps = phase.has_taps && last >= 0;
    if (!phase.has_taps) continue;
    const int64_t taps = last / period + 1;
    phase.shifts[ANYDNN_ARG_WEIGHTS] += thin_out(conv.weights, 3 + i, last, -period, taps);
    conv.window.axes[i] = {.in = a.out,
                           .out = pixels,
                           .taps = taps,
                           .step = taps > 1 ? period * a.step / a.stride : 1,
                           .pad = (last * a.step - first[i] - a.pad) / a.stride};
  }
  ElementwiseProblem rest;
  rest.src = Tensor::row_major({1, 1, 1, 1, 1}, DataType::f32);
  rest.dst = conv.dst;
  rest.epilogue = conv.epilogue;
  phase.problem = phase.has_taps ? conv.clone() : rest.clone();
  return phase;
}

Answer<Recipe> plan_phases(const Implementation& forward, ConvBackwardDataProblem& p, const DeviceInfo& device) {
  constexpr int64_t kMostPhases = 4096;
  ConvProblem whole = as_forward(p);
  Answer<Recipe> answer = forward.plan(whole, device);  // which chooses the layout of the weights
  if (answer.offers.empty()) return answer;
  p.weights = swap_axes(whole.weights, 1);
  p.settle_layouts();
  if (auto declined = decline_pixel_blocks(p.weights, 3)) return *declined;
  std::array<int64_t, 3> counts{};
  for (int i = 0; i < 3; ++i) counts[i] = std::min(p.window[i].stride, p.window[i].in);
  const int64_t count = counts[0] * counts[1] * counts[2];
  if (count > kMostPhases) return decline("the strides make {} phases; the limit is {}", count, kMostPhases);
  if (auto declined = decline_pixel_blocks(p.dst)) return *declined;
  for (const Operand* operand : p.operands()) {
    if (auto declined = decline_pixel_blocks(operand->tensor)) return *declined;
  }

  // The forward implementation makes the same variants of every phase.
  std::vector<std::vector<Phase>> variants(answer.offers.size());
  for (Offer<Recipe>& offer : answer.offers) offer = {.plan = {}, .variant = offer.variant};
  for (int64_t i = 0; i < count; ++i) {
    Phase phase = make_phase(p, {i / counts[2] / counts[1], i / counts[2] % counts[1], i % counts[2]});
    Answer<Recipe> part = (phase.has_taps ? forward : elementwise()).plan(*phase.problem, device);
    if (part.offers.empty()) return part;
    for (size_t v = 0; v < variants.size(); ++v) {
      const Offer<Recipe>& offer = part.offers.at(phase.has_taps ? v : 0);
      phase.recipe = offer.plan;
      variants[v].push_back(phase);
      answer.offers[v].us += offer.us;
      answer.offers[v].scratch.reserve(offer.scratch.bytes());
    }
  }
  for (size_t v = 0; v < variants.size(); ++v) {
    answer.offers[v].plan = [phases = std::move(variants[v])](const Problem& /*settled*/, Device& target) {
      return std::make_unique<Phases>(phases, target);
    };
  }
  return answer;
}

}  // namespace

Implementation by_phases(const Implementation& forward) {
  return {forward.name, forward.alg, &typeid(ConvBackwardDataProblem), [forward](Problem& p, const DeviceInfo& device) {
            return plan_phases(forward, static_cast<ConvBackwardDataProblem&>(p), device);
          }};
}

}  // namespace anydnn::impl::cpu
