#include "common/problems/softmax.hpp"

namespace anydnn::impl {

std::vector<Argument> SoftmaxProblem::main_arguments() const {
  return {{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true}, output(ANYDNN_ARG_DST, dst)};
}

std::vector<Argument> SoftmaxBackwardProblem::main_arguments() const {
  return {{.id = ANYDNN_ARG_SRC, .tensor = diff_dst(), .may_be_dst = true},
          {.id = kArgSaved, .tensor = result},
          output(ANYDNN_ARG_DST, diff_src())};
}

}  // namespace anydnn::impl
