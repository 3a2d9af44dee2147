#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Forward softmax. The scale of src multiplies the result, as in oneDNN, and so is a step of the epilogue.
struct SoftmaxProblem : ProblemOf<SoftmaxProblem> {
  int axis = 0;

  std::string details() const override { return fmt::format("axis {}", axis); }
  bool operator==(const SoftmaxProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true}, output(ANYDNN_ARG_DST, dst)};
  }
};

// Its src is the user's diff_dst, and its dst the user's diff_src. With sums along the axis,
// dst = result * (src - sum(src * result)), or for the logarithm src - exp(result) * sum(src).
struct SoftmaxBackwardProblem : ProblemOf<SoftmaxBackwardProblem> {
  int axis = 0;
  Tensor result;  // This is the result of the forward pass, at kArgSaved.

  std::string details() const override { return fmt::format("axis {}", axis); }
  bool operator==(const SoftmaxBackwardProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = diff_dst(), .may_be_dst = true},
            {.id = kArgSaved, .tensor = result},
            output(ANYDNN_ARG_DST, diff_src())};
  }
};

}  // namespace anydnn::impl
