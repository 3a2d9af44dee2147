#include "common/problems/elementwise.hpp"

#include <algorithm>

namespace anydnn::impl {

ElementwiseProblem ElementwiseProblem::copy(const Tensor& from, const Tensor& to, bool aligned) {
  ElementwiseProblem p;
  p.kind = primitive::kind::reorder;
  p.src = from;
  p.dst = to;
  p.aligned = aligned;
  return p;
}

bool ElementwiseProblem::needs_exact_integers() const {
  const auto keeps_integers = [](const Step& step) {
    switch (step.kind) {
      case Step::Kind::eltwise: return step.is_plain_relu() || step.alg == algorithm::eltwise_abs;
      case Step::Kind::binary: return step.alg != algorithm::binary_div;
      case Step::Kind::select: return true;
      case Step::Kind::sum: return step.alpha == 1 && step.beta == 0;
      default: return false;
    }
  };
  // A zero point is s32 too, but does not by itself make the data wide.
  if (is_narrow(src.type) || is_narrow(dst.type)) return false;
  bool has_s32 = src.type == DataType::s32 || dst.type == DataType::s32;
  for (const Operand* operand : operands()) {
    if (!is_integer(operand->tensor.type) || is_narrow(operand->tensor.type)) return false;
    has_s32 = has_s32 || (operand->tensor.type == DataType::s32 && !operand->flat);
  }
  return has_s32 && is_integer(src.type) && is_integer(dst.type) && !epilogue.steps.empty() &&
         std::ranges::all_of(epilogue.steps, keeps_integers);
}

std::vector<Argument> ElementwiseProblem::main_arguments() const {
  return {{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true}, output(ANYDNN_ARG_DST, dst)};
}

}  // namespace anydnn::impl
