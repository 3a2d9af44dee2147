#include "common/problems/pooling.hpp"

namespace anydnn::impl {

Tensor workspace_like(const Tensor& outputs, const Window& window) {
  const Tensor taps = outputs.retyped(window.taps() <= 256 ? DataType::u8 : DataType::s32);
  return outputs.any ? taps : taps.laid_out_like(outputs);
}

Tensor PoolingProblem::workspace() const {
  return alg == algorithm::pooling_max && prop == prop_kind::forward_training ? workspace_like(dst, window) : Tensor();
}

std::vector<Argument> PoolingProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
  if (const Tensor taps = workspace()) {
    result.push_back(output(ANYDNN_ARG_WORKSPACE, taps));
  }
  return result;
}

std::vector<Argument> PoolingBackwardProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = diff_dst()}, output(ANYDNN_ARG_DST, diff_src())};
  if (workspace) result.push_back({.id = ANYDNN_ARG_WORKSPACE, .tensor = workspace});
  return result;
}

}  // namespace anydnn::impl
