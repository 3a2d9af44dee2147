#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Draws dropout's mask into dst, a row of u8, and writes the two values that the epilogue needs beside it. No
// descriptor makes this problem: it runs before a primitive whose attributes have dropout.
struct DropoutMaskProblem : ProblemOf<DropoutMaskProblem> {
  Dropout options;  // Its mask is empty.

  bool operator==(const DropoutMaskProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> all = arguments_of(options);
    const Tensor one = Tensor::row_major({1}, DataType::f32);
    all.insert(all.end(), {output(ANYDNN_ARG_DST, dst), output(kArgKeptFactor, one), output(kArgDropped, one)});
    return all;
  }
};

}  // namespace anydnn::impl
