// Inputs that no kernel reads as the user stores them, such as compressed weights, are converted into the scratchpad
// first. So any implementation takes them.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Adds a conversion that runs first, so that implementations get argument `id`, which is `tensor`, as `type` and after
// these steps.
void convert_first(Problem& problem, int id, Tensor& tensor, DataType type, Epilogue steps);
// If the scales and zero points of argument `id` are in groups, adds a conversion that expands them to a value for each
// index.
void expand_groups_first(Problem& problem, int id, const Tensor& tensor);

}  // namespace anydnn::impl
