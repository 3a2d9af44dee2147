// Backward data and deconvolution as forward convolutions.
//
// The pixels of dst that agree modulo the stride are a phase. The same taps reach them all, so a phase is a convolution
// of unit stride with those taps in reverse, and no multiplication is spent on zeros. Nothing is copied for it: its
// weights and its dst are views with other strides.
#include "cpu/conv/conv_phases.hpp"

#include <numeric>

#include "common/core/nested.hpp"
#include "common/problems/conv_backward.hpp"
#include "common/problems/elementwise.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {

namespace {

struct Phase {
  // This is a convolution or, if no tap reaches the phase, the epilogue applied to a zero.
  std::shared_ptr<Problem> problem;
  std::map<int, int64_t> shifts;  // Each argument starts this many bytes further on.
  bool has_taps = true;
};

// A phase that no tap reaches runs the epilogue on this.
const float kZero = 0;

// Keeps `count` indices of an axis, from `first` on in steps of `step`. Returns the bytes before the first.
int64_t thin_out(Tensor& tensor, int axis, int64_t first, int64_t step, int64_t count) {
  if (tensor.size(axis) == 1) return 0;
  const int64_t stride = tensor.stride(axis);
  tensor.axes[axis] = {count, count, count > 1 ? stride * step : stride};
  return first * stride * size_of(tensor.type);
}

Phase make_phase(const ConvBackwardDataProblem& p, const std::array<int64_t, 3>& first) {
  ConvProblem conv = p.as_forward();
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

Answer<KernelFactory> plan_phases(const Implementation& forward, ConvBackwardDataProblem& p,
                                  const PlanContext& device) {
  constexpr int64_t kMostPhases = 4096;
  ConvProblem whole = p.as_forward();
  Answer<KernelFactory> answer = forward.answer(whole, device);  // This chooses the layout of the weights.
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
  std::vector<NestedSequence> variants(answer.offers.size());
  for (int64_t i = 0; i < count; ++i) {
    const Phase phase = make_phase(p, {i / counts[2] / counts[1], i / counts[2] % counts[1], i % counts[2]});
    const Answer<NestedPlan> part =
        phase.has_taps ? plan_nested(forward, *phase.problem, device) : best_nested(*phase.problem, device).value();
    if (part.offers.empty()) return Decline{part.reason};
    for (size_t v = 0; v < variants.size(); ++v) {
      NestedOffer step = part.offers.at(phase.has_taps ? v : 0);
      for (const auto& [id, bytes] : phase.shifts) step.plan.route(id, id, bytes);
      if (!phase.has_taps) step.plan.route(ANYDNN_ARG_SRC, Buffer{const_cast<float*>(&kZero), 0});
      variants[v].add(step);
    }
  }
  for (size_t v = 0; v < variants.size(); ++v) answer.offers[v] = variants[v].finish(answer.offers[v].variant);
  return answer;
}

}  // namespace

Implementation by_phases(const Implementation& forward) {
  return {forward.name, forward.alg, &typeid(ConvBackwardDataProblem),
          [forward](Problem& p, const PlanContext& device) {
            return plan_phases(forward, static_cast<ConvBackwardDataProblem&>(p), device);
          }};
}

}  // namespace anydnn::impl::cpu
