#pragma once

#include "common/problems/product.hpp"
#include "common/tensor/window.hpp"

namespace anydnn::impl {

// The order is g, OC, KD, KH, KW, IC.
inline Order weights_channels_last_order() { return {0, 1, 3, 4, 5, 2}; }
// Decides the layouts that are `any`.
void settle_channels_last(Tensor& src, Tensor& weights, Tensor& dst);
// Makes `wanted` the algorithm that an implementation offers, or says why it rules that out.
std::string adopt_convolution_algorithm(algorithm& wanted, algorithm offered);

// A pass that applies weights {G, OC/G, IC/G, KD, KH, KW} to an image. src and dst are {N, C, D, H, W}; the weights and
// the window are those of the forward convolution. The bias is a step of the epilogue. src has one zero point or one
// for each of its channels, and the weights have one.
template <class Self>
struct ConvProblemBase : ProductOf<Self> {
  Window window;

  int64_t batch() const { return this->src.size(0); }
  int64_t groups() const { return this->weights.size(0); }
  int64_t group_oc() const { return this->weights.size(1); }
  int64_t group_ic() const { return this->weights.size(2); }

  // `any` becomes channels last.
  void settle_layouts() override {
    settle_channels_last(this->src, this->weights, this->dst);
    Problem::settle_layouts();
  }
  std::string adopt_algorithm(algorithm offered) override { return adopt_convolution_algorithm(this->alg, offered); }
  std::string details() const override { return to_string(window); }
  bool operator==(const ConvProblemBase&) const = default;
};

// This is forward convolution, and backward data of a deconvolution.
struct ConvProblem : ConvProblemBase<ConvProblem> {
  int64_t pixels() const { return batch() * window.out_pixels(); }
  bool operator==(const ConvProblem&) const = default;
};

}  // namespace anydnn::impl
