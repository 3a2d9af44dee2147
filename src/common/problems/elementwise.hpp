#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Eltwise in both directions, binary and reorder: dst = epilogue(src), where axes of src that have size 1 broadcast.
// The operation itself is the first step of the epilogue.
struct ElementwiseProblem : ProblemOf<ElementwiseProblem> {
  // Describes a copy into another layout, for implementations that stage a tensor.
  static ElementwiseProblem copy(const Tensor& from, const Tensor& to, bool aligned);

  // Tells whether the bits are only moved: s32 then keeps the digits that f32 would drop.
  bool is_copy() const { return src.type == dst.type && epilogue.steps.empty(); }
  // Tells whether it has an s32 tensor, and only integers and steps that keep them whole. It is then computed exactly,
  // in 64 bits and with saturation, because f32 would drop digits.
  bool needs_exact_integers() const;
  // Two elements of 4 bits share a byte, so kernels write those only where they fill a range. Returns why they do not.
  std::string obstacle_to_writing() const {
    return bits_of(dst.type) >= 8 || dst.is_dense()
               ? ""
               : fmt::format("dst is {}; a tensor of 4 bits is written only if it has no gaps", dst);
  }
  bool takes_grouped_scales() const override { return kind == primitive::kind::reorder; }
  bool operator==(const ElementwiseProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

}  // namespace anydnn::impl
