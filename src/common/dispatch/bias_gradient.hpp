// The gradient of a bias is a sum of its own, which runs after whatever computes the gradient of the weights.
#pragma once

#include "common/dispatch/ranking.hpp"

namespace anydnn::impl {

// dst {1, C, 1, 1, 1} is the sum of src {N, C, D, H, W} over the other axes. src may be empty. There is no epilogue.
struct ChannelSumProblem : ProblemOf<ChannelSumProblem> {
  bool operator==(const ChannelSumProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

// Extends the offers for a problem that has a diff_bias and settled layouts, or turns them into a refusal.
void add_bias_gradient(Answer<Recipe>& answer, const Problem& problem, const Target& target);

}  // namespace anydnn::impl
