// Inputs that no kernel reads as the user stores them, such as compressed weights, are converted into the scratchpad
// first. So any implementation takes them.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Has implementations get argument `id`, which is `tensor`, as `type` and after these steps.
void convert_first(Problem& problem, int id, Tensor& tensor, DataType type, Epilogue steps);
// Has implementations get a value for each index, where the scales and zero points of argument `id` are in groups.
void expand_groups_first(Problem& problem, int id, const Tensor& tensor);

}  // namespace anydnn::impl
