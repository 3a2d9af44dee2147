#pragma once

#include "common/core/problem.hpp"
#include "common/tensor/window.hpp"

namespace anydnn::impl {

// Returns the workspace of a maximum for these outputs, with a type that can count the window's taps.
Tensor workspace_like(const Tensor& outputs, const Window& window);

// Forward pooling. src and dst are {N, C, D, H, W}.
struct PoolingProblem : ProblemOf<PoolingProblem> {
  Window window;

  // For max pooling in training, this holds the argmax tap of each window, counted row-major, in dst's order. Otherwise
  // it is empty.
  Tensor workspace() const;
  std::string details() const override { return to_string(window); }
  bool operator==(const PoolingProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

// Its src is the user's diff_dst, and its dst the user's diff_src. The window is that of the forward pass.
struct PoolingBackwardProblem : ProblemOf<PoolingBackwardProblem> {
  Window window;
  Tensor workspace;  // For max pooling, this is the forward pass's workspace, whose layout need not be src's.

  std::string details() const override { return to_string(window); }
  bool operator==(const PoolingBackwardProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

}  // namespace anydnn::impl
