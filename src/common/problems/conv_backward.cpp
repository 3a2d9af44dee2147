#include "common/problems/conv_backward.hpp"

namespace anydnn::impl {

Tensor ConvBackwardDataProblem::flipped_weights() const {
  return swap_axes(weights, 1).laid_out(weights_channels_last_order());
}

ConvProblem ConvBackwardDataProblem::as_forward() const {
  ConvProblem forward;
  static_cast<Problem&>(forward) = *this;
  forward.aliases.clear();
  forward.weights = swap_axes(weights, 1);
  forward.src_zero_point = src_zero_point;
  forward.weights_zero_point = weights_zero_point;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = window[i];
    forward.window.axes[i] = {.in = a.out, .out = a.in, .taps = a.taps, .step = a.step, .pad = a.extent() - 1 - a.pad};
  }
  return forward;
}

void ConvBackwardWeightsProblem::settle_layouts() {
  settle_channels_last(src, dst, diff_dst);
  Problem::settle_layouts();
}

std::vector<Argument> ConvBackwardWeightsProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src},
                               {.id = ANYDNN_ARG_DIFF_DST, .tensor = diff_dst},
                               output(ANYDNN_ARG_DST, dst)};
  append_diff_bias(result);
  return result;
}

}  // namespace anydnn::impl
