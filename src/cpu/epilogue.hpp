// The CPU's applier of the epilogue.
#pragma once

#include <array>

#include "common/problem.hpp"

namespace anydnn::impl::cpu {

using Index = std::array<int64_t, ANYDNN_MAX_NDIMS>;

// The value at dst's index `at` of a tensor whose axes of size 1 broadcast.
double load_broadcast(const Tensor& tensor, Buffer buffer, const Index& at);

// Runs the steps on the result for dst's index `at`: in f32 like every other backend, unless src or dst is f64.
double apply_epilogue(const Problem& problem, const Args& args, const Index& at, double value);

}  // namespace anydnn::impl::cpu
