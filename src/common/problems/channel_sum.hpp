#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// The problems of a gradient of weights have this too. Their implementations ignore it, because with_nested_steps runs
// a ChannelSumProblem after each of them.
struct WithBiasGradient {
  Tensor diff_bias;  // It is empty unless the user asked for it.

  void append_diff_bias(std::vector<Argument>& arguments) const {
    if (diff_bias) arguments.emplace_back(output(ANYDNN_ARG_DIFF_BIAS, diff_bias)).streamed = false;
  }
  bool operator==(const WithBiasGradient&) const = default;
};

// dst {1, C, 1, 1, 1} is the sum of src {N, C, D, H, W} over the other axes. src may be empty. There is no epilogue.
struct ChannelSumProblem : ProblemOf<ChannelSumProblem> {
  bool operator==(const ChannelSumProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
    result.back().streamed = false;
    return result;
  }
};

}  // namespace anydnn::impl
