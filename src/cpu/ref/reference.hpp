// What the references share. They take any layout and type, need no scratchpad, and put plainness before speed.
#pragma once

#include <array>
#include <functional>

#include "common/core/implementation.hpp"
#include "common/tensor/window.hpp"
#include "cpu/ref/scalar_epilogue.hpp"
#include "cpu/runtime/elements.hpp"

namespace anydnn::impl::cpu {

int64_t offset_of(const Tensor& tensor, const Index& at);

// Visits every index of the tensor, padding included, in parallel. `cost` is a visit's number of operations.
// If `collapsed` names an axis, its index is always 0.
void for_each_index(const Tensor& tensor, double cost, const std::function<void(const Index&)>& visit,
                    int collapsed = -1);

bool is_padding(const Tensor& tensor, const Index& at);

// Stores epilogue(compute()) at an index of dst, or a zero if the index lies in the padding.
template <class Compute>
void store_result(const Problem& p, const Args& args, const Index& at, Compute compute) {
  const double value = is_padding(p.dst, at) ? 0 : apply_epilogue(p, p.epilogue, args, at, compute());
  store(p.dst.type, args[ANYDNN_ARG_DST].as(), offset_of(p.dst, at), value);
}

// Counts `tap` through the window, and calls visit() wherever passes(axis) holds for all three axes.
template <class Test, class Visit>
void for_each_tap_that(const Window& window, std::array<int64_t, 3>& tap, Test passes, Visit visit) {
  for (tap[0] = 0; tap[0] < window[0].taps; ++tap[0]) {
    if (!passes(0)) continue;
    for (tap[1] = 0; tap[1] < window[1].taps; ++tap[1]) {
      if (!passes(1)) continue;
      for (tap[2] = 0; tap[2] < window[2].taps; ++tap[2]) {
        if (passes(2)) visit();
      }
    }
  }
}

// Calls visit(tap, pixel) for each tap of output `at` that lies inside the image. Both hold D, H and W.
template <class Visit>
void for_each_tap(const Window& window, const Index& at, Visit visit) {
  std::array<int64_t, 3> tap{};
  std::array<int64_t, 3> pixel{};
  const auto inside = [&](int i) {
    pixel[i] = at[2 + i] * window[i].stride - window[i].pad + tap[i] * window[i].step;
    return pixel[i] >= 0 && pixel[i] < window[i].in;
  };
  for_each_tap_that(window, tap, inside, [&] { visit(tap, pixel); });
}

// Calls visit(tap, output) for each output that reads the input `at`. Both hold D, H and W.
template <class Visit>
void for_each_reader(const Window& window, const Index& at, Visit visit) {
  std::array<int64_t, 3> tap{};
  std::array<int64_t, 3> output{};
  const auto reads = [&](int i) {
    const int64_t reach = at[2 + i] + window[i].pad - tap[i] * window[i].step;
    output[i] = reach / window[i].stride;
    return reach >= 0 && reach % window[i].stride == 0 && output[i] < window[i].out;
  };
  for_each_tap_that(window, tap, reads, [&] { visit(tap, output); });
}

// The members that all references have in common. `Self::cost(problem)` counts the operations for one result.
template <class Self, class ProblemType>
class Reference {
 public:
  using Problem = ProblemType;
  struct Plan {};

  static Answer<Plan> plan(Problem& problem, const DeviceInfo& device) {
    constexpr double kShareOfPeak = 0.02;  // The references are scalar, and compute in f64.
    const double operations = (Self::cost(problem) + 40) * static_cast<double>(problem.dst.elements());
    return Offer<Plan>{
        .plan = {}, .us = roofline_us(device, operations / (kShareOfPeak * device.f32_rate), problem.argument_bytes())};
  }
  Reference(const Problem& problem, const Plan& /*plan*/, Device& /*device*/) : p_(problem) {}

 protected:
  const Problem& p_;  // It is the candidate's problem, which outlives this.
};

}  // namespace anydnn::impl::cpu
