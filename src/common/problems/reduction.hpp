#pragma once

#include <bit>

#include "common/core/problem.hpp"

namespace anydnn::impl {

// dst = epilogue(fold of factor * term(src)), over the axes on which dst is smaller. src may be empty.
// The division of a mean, and the eps and the root of a norm, are the first steps of the epilogue.
struct ReductionProblem : ProblemOf<ReductionProblem> {
  algorithm fold = algorithm::binary_add;  // It may also be binary_mul, _min or _max.
  float power = 0;                         // Unless this is 0, the terms are |x|^power.
  float factor = 1;

  bool reduces(int axis) const { return src.size(axis) != dst.size(axis); }
  // This many values make one result.
  int64_t terms() const { return src.elements() / std::max<int64_t>(dst.elements(), 1); }
  std::string details() const override { return power != 0 ? fmt::format("p {}", power) : ""; }
  bool operator==(const ReductionProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
  }
};

}  // namespace anydnn::impl
