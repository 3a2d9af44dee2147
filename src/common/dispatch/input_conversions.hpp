// Inputs that no kernel reads as the user stores them, such as compressed weights, are converted into the scratchpad
// first. So any implementation takes them.
#pragma once

#include "common/dispatch/ranking.hpp"

namespace anydnn::impl {

// Has implementations get argument `id`, which is `tensor`, as `type` and after these steps.
void convert_first(Problem& problem, int id, Tensor& tensor, DataType type, Epilogue steps);
// Has implementations get a value for each index, where the scales and zero points of argument `id` are in groups.
void expand_groups_first(Problem& problem, int id, const Tensor& tensor);

// Extends the offers for `inner`, a problem with settled layouts, or turns them into a refusal.
void add_preludes(Answer<Recipe>& answer, const std::shared_ptr<const Problem>& inner,
                  const std::vector<Prelude>& preludes, const Target& target);

}  // namespace anydnn::impl
