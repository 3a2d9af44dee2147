// Convolution with a group for each channel, and a channel in each lane. Integers go through f32, which holds their
// short sums exactly.
#include "cpu/gemm/zero_points.hpp"
#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr double kLargestSum = 0x1p24;

class ConvDepthwise {
 public:
  using Problem = ConvProblem;
  struct Plan {
    SlidingWindow::Plan sliding;
    bool weights_in_place;
    Workers::Share weights, zero_points;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_wide_groups(p.weights)) return *declined;
    if (auto declined = ExactnessGuard::check(p, kLargestSum)) return *declined;
    if (p.weights.any) p.weights = groups_innermost(p.weights);
    p.settle_layouts();

    Answer<SlidingWindow::Plan> answer = SlidingWindow::plan(p, p.window, bool{p.src_zero_point}, device);
    if (answer.offers.empty()) return Decline{answer.reason};
    Offer<SlidingWindow::Plan>& offer = answer.offers[0];
    const SlidingWindow::Plan& sliding = offer.plan;
    const bool in_place = taps_by_channels(p).holds_floats() && p.groups() % lanes_of(isa_of(device)) == 0;
    const Plan plan{sliding, in_place,
                    sliding.workers.book(offer.scratch, in_place ? 0 : p.window.taps() * sliding.channels),
                    sliding.workers.book(offer.scratch, p.src_zero_point ? sliding.channels : 0)};
    return Offer<Plan>{.plan = plan, .us = offer.us, .scratch = offer.scratch, .variant = offer.variant};
  }

  ConvDepthwise(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        guard_(p, kLargestSum, device),
        weights_(taps_by_channels(p)),
        sliding_(p, p.window, plan.sliding, false, device) {}

  void run(const Args& args, Queue& queue) const {
    if (guard_.took_over(args, queue)) return;
    sliding_.run(args, [&](const SlidingWindow::Task& task) {
      const Floats weights = fetch_weights(args, task);
      return SlidingWindow::Job{Windows::Reduction::weighted_sum, weights.data, weights.stride,
                                fetch_zero_points(args, task)};
    });
  }

 private:
  static MatrixView taps_by_channels(const Problem& p) { return {p.weights, {{3, 4, 5}, {0}}}; }

  Floats fetch_weights(const Args& args, const SlidingWindow::Task& task) const {
    const Buffer buffer = args[ANYDNN_ARG_WEIGHTS];
    if (plan_.weights_in_place) {
      return {buffer.as<float>() + task.channel, weights_.rows.stride(), p_.window.taps(), task.channels};
    }
    const Floats copy{plan_.weights.of(args, task.worker), plan_.sliding.channels, p_.window.taps(), task.channels};
    weights_.load(kernels_, buffer, 0, task.channel, copy);
    if (p_.weights_zero_point) {
      const auto zero = static_cast<float>(zero_point(p_.weights_zero_point, args));
      kernels_.apply({.alg = algorithm::eltwise_linear, .alpha = 1, .beta = -zero}, copy, {}, {});
    }
    return copy;
  }

  float* fetch_zero_points(const Args& args, const SlidingWindow::Task& task) const {
    if (!p_.src_zero_point) return nullptr;
    float* zeros = plan_.zero_points.of(args, task.worker);
    for (int64_t c = 0; c < task.channels; ++c) {
      zeros[c] = static_cast<float>(zero_point(p_.src_zero_point, args, task.channel + c));
    }
    return zeros;
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const ExactnessGuard guard_;
  const MatrixView weights_;
  const SlidingWindow sliding_;
};

}  // namespace

Implementation conv_depthwise() { return describe<ConvDepthwise>("depthwise"); }

}  // namespace anydnn::impl::cpu
