#pragma once

#include "common/problems/channel_sum.hpp"
#include "common/problems/conv.hpp"

namespace anydnn::impl {

// This is the gradient of a convolution's source, and forward deconvolution. src has the forward pass's OC channels and
// its outputs' sizes, and dst is the gradient, so the epilogue works as it does everywhere.
struct ConvBackwardDataProblem : ConvProblemBase<ConvBackwardDataProblem> {
  // Returns the weights of the forward convolution that does the same at unit stride: {G, IC/G, OC/G, taps reversed}.
  Tensor flipped_weights() const;
  // Returns that convolution, as if the stride were 1 and the taps of the weights were already reversed.
  ConvProblem as_forward() const;
  bool operator==(const ConvBackwardDataProblem&) const = default;
};

// The gradient of a convolution's weights, which is dst: {G, OC/G, IC/G, KD, KH, KW}. src is that of the forward pass.
// The epilogue has only eltwise and sum steps. With an empty batch the sums are 0.
struct ConvBackwardWeightsProblem : ProblemOf<ConvBackwardWeightsProblem>, WithBiasGradient {
  Tensor diff_dst;  // It is at ANYDNN_ARG_DIFF_DST, and has src's type.
  Window window;

  int64_t groups() const { return dst.size(0); }
  int64_t group_oc() const { return dst.size(1); }
  int64_t group_ic() const { return dst.size(2); }
  int64_t pixels() const { return src.size(0) * window.out_pixels(); }  // This is the length of each sum.

  void settle_layouts() override;
  std::string adopt_algorithm(algorithm offered) override { return adopt_convolution_algorithm(alg, offered); }
  std::string details() const override { return to_string(window); }
  bool operator==(const ConvBackwardWeightsProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

}  // namespace anydnn::impl
