#pragma once

#include "common/conv.hpp"
#include "common/implementation.hpp"

namespace anydnn::impl {

// The gradient of a convolution's source. Its src is the user's diff_dst, and its dst the user's diff_src, so the
// epilogue works as it does everywhere. Weights and window are those of the forward pass.
struct ConvBackwardDataProblem : ProblemOf<ConvBackwardDataProblem> {
  Tensor weights;
  Window window;

  int64_t groups() const { return weights.size(0); }
  int64_t group_oc() const { return weights.size(1); }
  int64_t group_ic() const { return weights.size(2); }
  // The weights of the forward convolution that does the same at unit stride: {G, IC/G, OC/G, taps reversed}.
  Tensor flipped_weights() const;

  void settle_layouts() override;
  std::string adopt_algorithm(algorithm offered) override { return adopt_convolution_algorithm(alg, offered); }
  std::string details() const override { return to_string(window); }
  int user_arg(int id) const override;
  bool operator==(const ConvBackwardDataProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

// Builds what turns ANYDNN_ARG_WEIGHTS into flipped_weights(), at ANYDNN_ARG_DST.
using BuildFlip = std::unique_ptr<Executable> (*)(const ConvBackwardDataProblem&, Device&);

// A backend's list, in which every forward convolution that is no reference also does backward data at unit stride.
std::vector<Implementation> with_backward_data(std::vector<Implementation> list, BuildFlip build_flip);

}  // namespace anydnn::impl
