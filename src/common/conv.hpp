#pragma once

#include "common/problem.hpp"
#include "common/window.hpp"

namespace anydnn::impl {

// Forward convolution, and the inner product as one whose window is the whole image.
// src and dst are {N, C, D, H, W}, and weights {G, OC/G, IC/G, KD, KH, KW}. The bias is a step of the epilogue.
struct ConvProblem : ProblemOf<ConvProblem> {
  Tensor weights;
  Window window;
  Operand src_zero_point;  // one, or one for each channel of src
  Operand weights_zero_point;

  int64_t batch() const { return src.size(0); }
  int64_t groups() const { return weights.size(0); }
  int64_t group_oc() const { return weights.size(1); }
  int64_t group_ic() const { return weights.size(2); }
  int64_t pixels() const { return batch() * window.out_pixels(); }
  double flops() const {
    return 2. * static_cast<double>(dst.elements()) * static_cast<double>(group_ic() * window.taps());
  }
  // Whether the sums are exact ones of 8-bit integers.
  bool is_integer() const { return impl::is_integer(src.type); }

  // `any` becomes channels last.
  void settle_layouts() override;
  std::string adopt_algorithm(algorithm offered) override;
  std::string details() const override { return to_string(window); }
  bool operator==(const ConvProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

// Validates the arguments of convolution_forward.
ConvProblem make_convolution(prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& weights,
                             const memory::desc& bias, const memory::desc& dst, const Dims& strides,
                             const Dims& dilates, const Dims& padding_l, const Dims& padding_r,
                             const primitive_attr& attr);
// Decides those that are `any`.
void settle_channels_last(Tensor& src, Tensor& weights, Tensor& dst);
// Makes `wanted` the algorithm that an implementation offers, or says why it rules that out.
std::string adopt_convolution_algorithm(algorithm& wanted, algorithm offered);

// G, OC, KD, KH, KW, IC
inline Order weights_channels_last_order() { return {0, 1, 3, 4, 5, 2}; }

}  // namespace anydnn::impl
