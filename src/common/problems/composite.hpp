// The problems that have no kernels of their own. common/composite/composites.cpp makes them of other primitives.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Its src is a copy of the first source.
struct ManySourcesProblem : Problem {
  std::vector<Tensor> sources;

  static int id_of(size_t source) { return ANYDNN_ARG_MULTIPLE_SRC + static_cast<int>(source); }
  int key_for(query what, int index) const override {
    return what == query::src_md && std::cmp_less(index, sources.size()) && index >= 0 ? id_of(index)
                                                                                       : Problem::key_for(what, index);
  }
  bool operator==(const ManySourcesProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> all{output(ANYDNN_ARG_DST, dst)};
    for (size_t i = 0; i < sources.size(); ++i)
      all.push_back({.id = id_of(i), .tensor = sources[i], .may_be_dst = kind == primitive::kind::sum});
    return all;
  }
};

struct ConcatProblem : ProblemOf<ConcatProblem, ManySourcesProblem> {
  int axis = 0;
  std::vector<Epilogue> scalings;  // Each source passes through its own.

  // Tells whether each source starts at a block of this layout, so that its part is a tensor of its own.
  bool has_whole_blocks(const Tensor& layout) const {
    int64_t start = 0;
    return std::ranges::all_of(sources, [&](const Tensor& source) {
      return std::exchange(start, start + source.size(axis)) % layout.block_size(axis) == 0;
    });
  }
  using Problem::operands;
  std::vector<Operand*> operands() override {
    std::vector<Operand*> all = epilogue.operands();
    for (Epilogue& scaling : scalings) std::ranges::copy(scaling.operands(), std::back_inserter(all));
    return all;
  }
  std::string details() const override { return fmt::format("axis {}", axis); }
  bool operator==(const ConcatProblem&) const = default;
};

struct SumProblem : ProblemOf<SumProblem, ManySourcesProblem> {
  std::vector<float> scales;
  bool operator==(const SumProblem&) const = default;
};

// The backward pass is a shuffle with the other group size.
struct ShuffleProblem : ProblemOf<ShuffleProblem> {
  int axis = 0;
  int64_t group_size = 1;

  std::string details() const override { return fmt::format("axis {} group {}", axis, group_size); }
  bool operator==(const ShuffleProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
  }
};

// Its src is the user's diff_dst. The first step of its epilogue turns that into diff_src.
struct PreluBackwardProblem : ProblemOf<PreluBackwardProblem> {
  Tensor diff_weights;

  // This is the forward pass's src, at kArgSaved.
  const Tensor& input() const { return epilogue.steps.front().second.tensor; }
  bool operator==(const PreluBackwardProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    return {{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true},
            output(ANYDNN_ARG_DST, dst),
            output(ANYDNN_ARG_DIFF_WEIGHTS, diff_weights)};
  }
};

}  // namespace anydnn::impl
