// Inputs that no kernel reads as the user stores them, such as compressed weights, are converted into the scratchpad
// first. So any implementation takes them.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// If the scales and zero points of argument `id` are in groups, adds a conversion that expands them to a value for each
// index.
void expand_groups_first(Problem& problem, int id, const Tensor& tensor);

}  // namespace anydnn::impl
