/// Recurrent networks. docs/primitives/recurrent.md has their tensors and formulas.
#pragma once

#include <map>

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

enum class rnn_flags : unsigned {
  undef = anydnn_rnn_flags_undef,
  /// The backward pass writes the gradients of the weights and the bias. Without this it adds to them.
  diff_weights_overwrite = anydnn_rnn_flags_diff_weights_overwrite,
};

/// The descriptors of all recurrent primitives are this.
struct ANYDNN_API rnn_primitive_desc_base : primitive_desc {
  rnn_primitive_desc_base() = default;
  /// Describes any cell and pass. `tensors` maps keys such as ANYDNN_ARG_SRC_LAYER to descriptors, and an empty one
  /// counts as absent. Only vanilla_rnn uses `activation` and `alpha`.
  rnn_primitive_desc_base(const engine& owner, prop_kind prop, algorithm cell, rnn_direction direction,
                          const std::map<int, memory::desc>& tensors, const primitive_attr& attr = {},
                          bool allow_empty = false, algorithm activation = algorithm::undef, float alpha = 0,
                          rnn_flags flags = rnn_flags::undef);

  memory::desc src_layer_desc() const { return arg_desc(ANYDNN_ARG_SRC_LAYER); }
  memory::desc src_iter_desc() const { return arg_desc(ANYDNN_ARG_SRC_ITER); }
  memory::desc src_iter_c_desc() const { return arg_desc(ANYDNN_ARG_SRC_ITER_C); }
  memory::desc weights_layer_desc() const { return arg_desc(ANYDNN_ARG_WEIGHTS_LAYER); }
  memory::desc weights_iter_desc() const { return arg_desc(ANYDNN_ARG_WEIGHTS_ITER); }
  memory::desc weights_peephole_desc() const { return arg_desc(ANYDNN_ARG_WEIGHTS_PEEPHOLE); }
  memory::desc weights_projection_desc() const { return arg_desc(ANYDNN_ARG_WEIGHTS_PROJECTION); }
  memory::desc dst_layer_desc() const { return arg_desc(ANYDNN_ARG_DST_LAYER); }
  memory::desc dst_iter_desc() const { return arg_desc(ANYDNN_ARG_DST_ITER); }
  memory::desc dst_iter_c_desc() const { return arg_desc(ANYDNN_ARG_DST_ITER_C); }
  memory::desc augru_attention_desc() const { return arg_desc(ANYDNN_ARG_AUGRU_ATTENTION); }
  memory::desc diff_src_layer_desc() const { return arg_desc(ANYDNN_ARG_DIFF_SRC_LAYER); }
  memory::desc diff_src_iter_desc() const { return arg_desc(ANYDNN_ARG_DIFF_SRC_ITER); }
  memory::desc diff_src_iter_c_desc() const { return arg_desc(ANYDNN_ARG_DIFF_SRC_ITER_C); }
  memory::desc diff_weights_layer_desc() const { return arg_desc(ANYDNN_ARG_DIFF_WEIGHTS_LAYER); }
  memory::desc diff_weights_iter_desc() const { return arg_desc(ANYDNN_ARG_DIFF_WEIGHTS_ITER); }
  memory::desc diff_weights_peephole_desc() const { return arg_desc(ANYDNN_ARG_DIFF_WEIGHTS_PEEPHOLE); }
  memory::desc diff_weights_projection_desc() const { return arg_desc(ANYDNN_ARG_DIFF_WEIGHTS_PROJECTION); }
  memory::desc diff_dst_layer_desc() const { return arg_desc(ANYDNN_ARG_DIFF_DST_LAYER); }
  memory::desc diff_dst_iter_desc() const { return arg_desc(ANYDNN_ARG_DIFF_DST_ITER); }
  memory::desc diff_dst_iter_c_desc() const { return arg_desc(ANYDNN_ARG_DIFF_DST_ITER_C); }
  memory::desc diff_augru_attention_desc() const { return arg_desc(ANYDNN_ARG_DIFF_AUGRU_ATTENTION); }
  memory::desc diff_attention_desc() const { return diff_augru_attention_desc(); }
  memory::desc attention_desc() const { return augru_attention_desc(); }
};

/// h' = activation(a), where the activation is eltwise_relu with a slope of `alpha`, eltwise_tanh or eltwise_logistic.
struct ANYDNN_API vanilla_rnn_forward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, float alpha, const primitive_attr& attr = {}, bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_rnn, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter}},
                                  attr, allow_empty, activation, alpha) {}
    primitive_desc(const engine& owner, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, activation, direction, src_layer, src_iter, weights_layer, weights_iter, bias,
                         dst_layer, dst_iter, 0.F, attr, allow_empty) {}
  };

  vanilla_rnn_forward() = default;
  vanilla_rnn_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  vanilla_rnn_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads all arguments of the forward pass, its WORKSPACE and the gradients of its results. The hint may be empty.
struct ANYDNN_API vanilla_rnn_backward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   float alpha, const vanilla_rnn_forward::primitive_desc& /*hint*/, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_rnn, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                                   {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                                   {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                                   {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                                   {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                                  attr, allow_empty, activation, alpha) {}
    primitive_desc(const engine& owner, prop_kind prop, algorithm activation, rnn_direction direction,
                   const memory::desc& src_layer, const memory::desc& src_iter, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const vanilla_rnn_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, prop, activation, direction, src_layer, src_iter, weights_layer, weights_iter, bias,
                         dst_layer, dst_iter, diff_src_layer, diff_src_iter, diff_weights_layer, diff_weights_iter,
                         diff_bias, diff_dst_layer, diff_dst_iter, 0.F, hint, attr, allow_empty) {}
  };

  vanilla_rnn_backward() = default;
  vanilla_rnn_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  vanilla_rnn_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// The gates are i, f, c and o. The peepholes and the projection may be empty.
struct ANYDNN_API lstm_forward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole,
                   const memory::desc& weights_projection, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& dst_iter_c, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_lstm, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_SRC_ITER_C, src_iter_c},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_WEIGHTS_PEEPHOLE, weights_peephole},
                                   {ANYDNN_ARG_WEIGHTS_PROJECTION, weights_projection},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DST_ITER_C, dst_iter_c}},
                                  attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole, const memory::desc& bias,
                   const memory::desc& dst_layer, const memory::desc& dst_iter, const memory::desc& dst_iter_c,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, direction, src_layer, src_iter, src_iter_c, weights_layer, weights_iter,
                         weights_peephole, memory::desc(), bias, dst_layer, dst_iter, dst_iter_c, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& dst_iter_c, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, prop, direction, src_layer, src_iter, src_iter_c, weights_layer, weights_iter,
                         memory::desc(), memory::desc(), bias, dst_layer, dst_iter, dst_iter_c, attr, allow_empty) {}
  };

  lstm_forward() = default;
  lstm_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lstm_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads all arguments of the forward pass, its WORKSPACE and the gradients of its results. The hint may be empty.
struct ANYDNN_API lstm_backward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole,
                   const memory::desc& weights_projection, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& dst_iter_c, const memory::desc& diff_src_layer,
                   const memory::desc& diff_src_iter, const memory::desc& diff_src_iter_c,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_weights_peephole, const memory::desc& diff_weights_projection,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const memory::desc& diff_dst_iter_c, const lstm_forward::primitive_desc& /*hint*/,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_lstm, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_SRC_ITER_C, src_iter_c},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_WEIGHTS_PEEPHOLE, weights_peephole},
                                   {ANYDNN_ARG_WEIGHTS_PROJECTION, weights_projection},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DST_ITER_C, dst_iter_c},
                                   {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                                   {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                                   {ANYDNN_ARG_DIFF_SRC_ITER_C, diff_src_iter_c},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_PEEPHOLE, diff_weights_peephole},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_PROJECTION, diff_weights_projection},
                                   {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                                   {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                                   {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter},
                                   {ANYDNN_ARG_DIFF_DST_ITER_C, diff_dst_iter_c}},
                                  attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& weights_peephole, const memory::desc& bias,
                   const memory::desc& dst_layer, const memory::desc& dst_iter, const memory::desc& dst_iter_c,
                   const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_src_iter_c, const memory::desc& diff_weights_layer,
                   const memory::desc& diff_weights_iter, const memory::desc& diff_weights_peephole,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const memory::desc& diff_dst_iter_c, const lstm_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, direction, src_layer, src_iter, src_iter_c, weights_layer, weights_iter,
                         weights_peephole, memory::desc(), bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer,
                         diff_src_iter, diff_src_iter_c, diff_weights_layer, diff_weights_iter, diff_weights_peephole,
                         memory::desc(), diff_bias, diff_dst_layer, diff_dst_iter, diff_dst_iter_c, hint, attr,
                         allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& src_iter_c, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& dst_iter_c, const memory::desc& diff_src_layer,
                   const memory::desc& diff_src_iter, const memory::desc& diff_src_iter_c,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const memory::desc& diff_dst_iter_c, const lstm_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, direction, src_layer, src_iter, src_iter_c, weights_layer, weights_iter,
                         memory::desc(), memory::desc(), bias, dst_layer, dst_iter, dst_iter_c, diff_src_layer,
                         diff_src_iter, diff_src_iter_c, diff_weights_layer, diff_weights_iter, memory::desc(),
                         memory::desc(), diff_bias, diff_dst_layer, diff_dst_iter, diff_dst_iter_c, hint, attr,
                         allow_empty) {}
  };

  lstm_backward() = default;
  lstm_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lstm_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// The gates are u, r and o, and r acts on the state before its product with the weights.
struct ANYDNN_API gru_forward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_gru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter}},
                                  attr, allow_empty) {}
  };

  gru_forward() = default;
  gru_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  gru_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads all arguments of the forward pass, its WORKSPACE and the gradients of its results. The hint may be empty.
struct ANYDNN_API gru_backward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const gru_forward::primitive_desc& /*hint*/, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_gru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                                   {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                                   {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                                   {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                                   {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                                  attr, allow_empty) {}
  };

  gru_backward() = default;
  gru_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  gru_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// This is a GRU that is linear before reset, as PyTorch's is: r acts on the product, which has a fourth bias.
struct ANYDNN_API lbr_gru_forward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::lbr_gru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter}},
                                  attr, allow_empty) {}
  };

  lbr_gru_forward() = default;
  lbr_gru_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lbr_gru_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads all arguments of the forward pass, its WORKSPACE and the gradients of its results. The hint may be empty.
struct ANYDNN_API lbr_gru_backward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& weights_layer, const memory::desc& weights_iter,
                   const memory::desc& bias, const memory::desc& dst_layer, const memory::desc& dst_iter,
                   const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_weights_layer, const memory::desc& diff_weights_iter,
                   const memory::desc& diff_bias, const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const lbr_gru_forward::primitive_desc& /*hint*/, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::lbr_gru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                                   {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                                   {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                                   {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                                   {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                                  attr, allow_empty) {}
  };

  lbr_gru_backward() = default;
  lbr_gru_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lbr_gru_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// This is a GRU whose gate u is multiplied by 1 - attention.
struct ANYDNN_API augru_forward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& attention, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const primitive_attr& attr = {}, bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_augru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter}},
                                  attr, allow_empty) {}
  };

  augru_forward() = default;
  augru_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  augru_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads all arguments of the forward pass, its WORKSPACE and the gradients of its results. The hint may be empty.
struct ANYDNN_API augru_backward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& attention, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_attention, const memory::desc& diff_weights_layer,
                   const memory::desc& diff_weights_iter, const memory::desc& diff_bias,
                   const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const augru_forward::primitive_desc& /*hint*/, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::vanilla_augru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                                   {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                                   {ANYDNN_ARG_DIFF_AUGRU_ATTENTION, diff_attention},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                                   {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                                   {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                                   {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                                  attr, allow_empty) {}
  };

  augru_backward() = default;
  augru_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  augru_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// This is an AUGRU that is linear before reset.
struct ANYDNN_API lbr_augru_forward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& attention, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const primitive_attr& attr = {}, bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::lbr_augru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter}},
                                  attr, allow_empty) {}
  };

  lbr_augru_forward() = default;
  lbr_augru_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lbr_augru_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads all arguments of the forward pass, its WORKSPACE and the gradients of its results. The hint may be empty.
struct ANYDNN_API lbr_augru_backward : primitive {
  struct primitive_desc : rnn_primitive_desc_base {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, rnn_direction direction, const memory::desc& src_layer,
                   const memory::desc& src_iter, const memory::desc& attention, const memory::desc& weights_layer,
                   const memory::desc& weights_iter, const memory::desc& bias, const memory::desc& dst_layer,
                   const memory::desc& dst_iter, const memory::desc& diff_src_layer, const memory::desc& diff_src_iter,
                   const memory::desc& diff_attention, const memory::desc& diff_weights_layer,
                   const memory::desc& diff_weights_iter, const memory::desc& diff_bias,
                   const memory::desc& diff_dst_layer, const memory::desc& diff_dst_iter,
                   const lbr_augru_forward::primitive_desc& /*hint*/, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : rnn_primitive_desc_base(owner, prop, algorithm::lbr_augru, direction,
                                  {{ANYDNN_ARG_SRC_LAYER, src_layer},
                                   {ANYDNN_ARG_SRC_ITER, src_iter},
                                   {ANYDNN_ARG_AUGRU_ATTENTION, attention},
                                   {ANYDNN_ARG_WEIGHTS_LAYER, weights_layer},
                                   {ANYDNN_ARG_WEIGHTS_ITER, weights_iter},
                                   {ANYDNN_ARG_BIAS, bias},
                                   {ANYDNN_ARG_DST_LAYER, dst_layer},
                                   {ANYDNN_ARG_DST_ITER, dst_iter},
                                   {ANYDNN_ARG_DIFF_SRC_LAYER, diff_src_layer},
                                   {ANYDNN_ARG_DIFF_SRC_ITER, diff_src_iter},
                                   {ANYDNN_ARG_DIFF_AUGRU_ATTENTION, diff_attention},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_LAYER, diff_weights_layer},
                                   {ANYDNN_ARG_DIFF_WEIGHTS_ITER, diff_weights_iter},
                                   {ANYDNN_ARG_DIFF_BIAS, diff_bias},
                                   {ANYDNN_ARG_DIFF_DST_LAYER, diff_dst_layer},
                                   {ANYDNN_ARG_DIFF_DST_ITER, diff_dst_iter}},
                                  attr, allow_empty) {}
  };

  lbr_augru_backward() = default;
  lbr_augru_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lbr_augru_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
