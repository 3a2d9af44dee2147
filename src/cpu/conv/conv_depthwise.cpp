// Convolution with a channel in each lane, for groups of one channel or of a few. Integers go through f32, which holds
// their short sums exactly.
#include <bit>

#include "cpu/gemm/zero_points.hpp"
#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr double kLargestSum = 0x1p24;

// A vector must hold several whole groups, since the GEMM kernel is better for a group that fills one.
std::optional<Decline> decline_groups(const ConvProblem& p, int lanes) {
  const int64_t group = p.group_ic();
  const int64_t widest = std::max(lanes / 2, 1);
  if (group != p.group_oc() || !std::has_single_bit<uint64_t>(group) || group > widest) {
    return decline("a group has {} input and {} output channels; both must be the same power of 2, up to {}", group,
                   p.group_oc(), widest);
  }
  if (group > 1 && group * p.window.taps() > kLongestChain)
    return decline("a sum has {} terms; it is accurate for {}", group * p.window.taps(), kLongestChain);
  return {};
}

class ConvDepthwise {
 public:
  using Problem = ConvProblem;
  struct Plan {
    SlidingWindow::Plan sliding;
    bool weights_in_place;
    Workers::Share weights, zero_points;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_groups(p, lanes_of(isa_of(device)))) return *declined;
    if (auto declined = ExactnessGuard::check(p, kLargestSum)) return *declined;
    if (p.weights.any) p.weights = groups_innermost(p.weights);
    p.settle_layouts();

    Answer<SlidingWindow::Plan> answer = SlidingWindow::plan(p, p.window, bool{p.src_zero_point}, device, p.group_ic());
    if (answer.offers.empty()) return Decline{answer.reason};
    Offer<SlidingWindow::Plan>& offer = answer.offers[0];
    const SlidingWindow::Plan& sliding = offer.plan;
    const bool in_place = terms_by_channels(p).holds_floats() && p.src.size(1) % lanes_of(isa_of(device)) == 0;
    const Plan plan{sliding, in_place, sliding.workers.book(offer.scratch, in_place ? 0 : terms(p) * sliding.channels),
                    sliding.workers.book(offer.scratch, p.src_zero_point ? sliding.channels : 0)};
    return Offer<Plan>{.plan = plan, .us = offer.us, .scratch = offer.scratch, .variant = offer.variant};
  }

  ConvDepthwise(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        guard_(p, kLargestSum, device),
        weights_(terms_by_channels(p)),
        sliding_(p, p.window, plan.sliding, false, device) {}

  void run(const Args& args, Queue& queue) const {
    if (guard_.took_over(args, queue)) return;
    sliding_.run(args, [&](const SlidingWindow::Task& task) {
      const Floats weights = fetch_weights(args, task);
      using enum Windows::Reduction;
      return SlidingWindow::Job{.reduction = p_.group_ic() == 1 ? weighted_sum : weighted_sum_of_groups,
                                .weights = weights.data,
                                .weights_stride = weights.stride,
                                .zero_points = fetch_zero_points(args, task),
                                .group = p_.group_ic()};
    });
  }

 private:
  static int64_t terms(const Problem& p) { return p.window.taps() * p.group_ic(); }
  static MatrixView terms_by_channels(const Problem& p) { return {p.weights, {{3, 4, 5, 2}, {0, 1}}}; }

  Floats fetch_weights(const Args& args, const SlidingWindow::Task& task) const {
    const Buffer buffer = args[ANYDNN_ARG_WEIGHTS];
    if (plan_.weights_in_place) {
      return {buffer.as<float>() + task.channel, weights_.rows.stride(), terms(p_), task.channels};
    }
    const Floats copy{plan_.weights.of(args, task.worker), plan_.sliding.channels, terms(p_), task.channels};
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
