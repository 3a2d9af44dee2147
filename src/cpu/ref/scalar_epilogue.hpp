// The CPU's applier of the epilogue.
#pragma once

#include <array>

#include "common/core/problem.hpp"

namespace anydnn::impl::cpu {

using Index = std::array<int64_t, ANYDNN_MAX_NDIMS>;

// These return where dst's index `at` lies in a tensor whose axes of size 1 broadcast, and the value there.
int64_t broadcast_offset(const Tensor& tensor, const Index& at);
double load_broadcast(const Tensor& tensor, Buffer buffer, const Index& at);
inline double value_or_zero(const Operand& operand, const Args& args, const Index& at) {
  return operand ? load_broadcast(operand.tensor, args[operand.arg], at) : 0;
}

// Runs the steps on the result for dst's index `at`: in f32 like every other backend, unless src or dst is f64.
double apply_epilogue(const Problem& problem, const Epilogue& epilogue, const Args& args, const Index& at,
                      double value);

}  // namespace anydnn::impl::cpu
