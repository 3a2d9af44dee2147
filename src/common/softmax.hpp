#pragma once

#include "common/problem.hpp"

namespace anydnn::impl {

// Forward softmax. The scale of src multiplies the result, as in oneDNN, and so is a step of the epilogue.
struct SoftmaxProblem : ProblemOf<SoftmaxProblem> {
  int axis = 0;

  std::string details() const override { return fmt::format("axis {}", axis); }
  bool operator==(const SoftmaxProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

}  // namespace anydnn::impl
