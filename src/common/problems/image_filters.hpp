// Resampling and LRN, in both directions. Their tensors are {N, C, D, H, W}, without blocks of pixels. In a backward
// pass src is the user's diff_dst.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

struct ResamplingProblem : ProblemOf<ResamplingProblem> {
  bool is_backward() const { return prop == prop_kind::backward_data; }
  bool is_linear() const { return alg == algorithm::resampling_linear; }
  // These are the sizes of the forward pass along an axis of the tensors.
  int64_t inputs_along(int axis) const { return (is_backward() ? dst : src).size(axis); }
  int64_t outputs_along(int axis) const { return (is_backward() ? src : dst).size(axis); }

  // An output reads its low input with the weight 1 - share, and its high one with the weight `share`.
  struct Taps {
    int64_t low, high;
    double share;
  };
  // It computes in integers, so that no rounding decides a tie.
  Taps taps_of(int axis, int64_t output) const {
    const int64_t unit = 2 * outputs_along(axis);
    const int64_t place = (2 * output + 1) * inputs_along(axis);
    if (!is_linear()) return {place / unit, place / unit, 0};
    const int64_t centred = std::clamp<int64_t>(place - unit / 2, 0, (inputs_along(axis) - 1) * unit);
    return {centred / unit, div_up(centred, unit), static_cast<double>(centred % unit) / static_cast<double>(unit)};
  }
  bool operator==(const ResamplingProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
  }
};

// With W = k + weight * the window's sum of x^2, the forward pass gives x * W^-beta. The backward pass gives
// dy * W^-beta - 2 * weight * beta * x * the window's sum of (x * dy * W^(-beta - 1)).
struct LrnProblem : ProblemOf<LrnProblem> {
  int64_t radius = 0;
  float weight = 0, beta = 0, k = 0;
  Tensor input;  // In the backward pass, this is the forward src, at kArgSaved.

  bool is_backward() const { return prop == prop_kind::backward_data; }
  bool is_across_channels() const { return alg == algorithm::lrn_across_channels; }
  // The window reaches this far along an axis of the tensors.
  int64_t reach(int axis) const {
    return axis > 0 && (axis == 1) == is_across_channels() && !src.axes[axis].implied ? radius : 0;
  }
  double window_size() const {
    return static_cast<double>((2 * reach(1) + 1) * (2 * reach(2) + 1)) *
           static_cast<double>((2 * reach(3) + 1) * (2 * reach(4) + 1));
  }
  std::string details() const override { return fmt::format("radius {} beta {}", radius, beta); }
  bool operator==(const LrnProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> all{{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
    if (input) all.push_back({.id = kArgSaved, .tensor = input});
    return all;
  }
};

}  // namespace anydnn::impl
