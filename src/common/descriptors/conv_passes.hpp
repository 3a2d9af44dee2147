// Convolution, deconvolution and the inner product are three views of one layer. This makes its passes' problems.
#pragma once

#include "common/problems/conv_backward.hpp"

namespace anydnn::impl {

// These are the user's names for a layer's tensors.
struct LayerNames {
  const char* src;
  const char* weights;
  const char* dst;
};
constexpr LayerNames kForwardNames{"src", "weights", "dst"};
constexpr LayerNames kBackwardDataNames{"diff_src", "weights", "diff_dst"};
constexpr LayerNames kBackwardWeightsNames{"src", "diff_weights", "diff_dst"};

// The tensors have the user's meaning, and after complete() full rank.
struct Layer {
  Layer(primitive::kind layer_kind, algorithm layer_alg, const LayerNames& called, const memory::desc& from,
        const memory::desc& filters, const memory::desc& to);

  // Checks the channels and brings the tensors to full rank, once the window is set.
  void complete();
  // Returns a bias or its gradient, with a layout.
  Tensor checked_bias(const Tensor& bias, const char* name) const;
  // A deconvolution's window leads from dst to src.
  bool is_transposed() const { return kind == primitive::kind::deconvolution; }

  std::shared_ptr<Problem> forward(prop_kind prop, const Tensor& bias, const primitive_attr& attr) const;
  std::shared_ptr<Problem> backward_data(const primitive_attr& attr) const;
  std::shared_ptr<Problem> backward_weights(const Tensor& diff_bias, const primitive_attr& attr) const;

  primitive::kind kind;
  algorithm alg;
  LayerNames names;
  Tensor src, weights, dst;
  Window window;
};

}  // namespace anydnn::impl
