// Gather, scatter and top_k. Every tensor is plain, and all have one rank.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

struct IndexedProblem : Problem {
  int axis = 0;
  Tensor indices;

  // Kernels compute in f32, so they move s32 as if its bits were those of f32.
  bool moves_words() const {
    return src.type == DataType::s32 && dst.type == DataType::s32 && epilogue.steps.empty() &&
           alg != algorithm::scatter_add;
  }
  Tensor as_moved(const Tensor& tensor) const { return moves_words() ? tensor.retyped(DataType::f32) : tensor; }
  std::string details() const override { return fmt::format("axis {}", axis); }
  bool operator==(const IndexedProblem&) const = default;
};

// The indices broadcast to dst.
struct GatherProblem : ProblemOf<GatherProblem, IndexedProblem> {
  bool operator==(const GatherProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src}, table(ANYDNN_ARG_INDICES, indices), output(ANYDNN_ARG_DST, dst)};
  }
};

// The indices broadcast to src. It has no epilogue.
struct ScatterProblem : ProblemOf<ScatterProblem, IndexedProblem> {
  bool has_nothing_to_do() const override { return src.elements() == 0 || dst.elements() == 0; }
  bool operator==(const ScatterProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src},
            table(ANYDNN_ARG_INDICES, indices),
            {.id = ANYDNN_ARG_DST, .tensor = dst, .written = true}};
  }
};

// The indices are a result, with the sizes of dst.
struct TopKProblem : ProblemOf<TopKProblem, IndexedProblem> {
  int64_t length() const { return src.size(axis); }
  int64_t k() const { return dst.size(axis); }
  int64_t rows() const { return dst.elements() / k(); }
  bool wants_largest() const { return alg == algorithm::top_k_largest; }
  bool operator==(const TopKProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst), output(ANYDNN_ARG_INDICES, indices)};
  }
};

}  // namespace anydnn::impl
