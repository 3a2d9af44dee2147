#include "common/descriptors/conv_passes.hpp"

namespace anydnn::impl {
namespace {

bool is_grouped(const Layer& layer) { return !layer.weights.axes[0].implied; }

// Gives the problem the weights of the convolution that the window belongs to.
Tensor window_weights(const Layer& layer, Problem& p, int id, int key) {
  p.aliases[id] = {key, layer.is_transposed() ? static_cast<int>(is_grouped(layer)) : -1};
  if (!layer.is_transposed()) return layer.weights;
  const Tensor swapped = swap_axes(layer.weights, 1);
  // The layout is settled here, because a reorder into an opaque layout would not know of the exchange.
  return swapped.any ? swapped.laid_out(weights_channels_last_order()) : swapped;
}

// Returns scales or zero points with one value, or with `channel_mask` (if not 0) one for each channel of `like`.
Operand quantization(const Problem& p, int arg, int channel_mask, const Tensor& like) {
  const auto found = p.attr.quantization.find(arg);
  if (found == p.attr.quantization.end()) return {};
  const int mask = found->second.mask;
  require(mask == 0 || mask == channel_mask, "the mask of {} is {}; it must be 0{}", argument_name(arg), mask,
          channel_mask == 0 ? "" : fmt::format(", or {} for a value per channel", channel_mask));
  return channel_operand(arg, found->second.type, mask != 0, like);
}

template <class Concrete>
Concrete start_convolution(const Layer& layer, prop_kind prop, const Tensor& from, const Tensor& to,
                           const primitive_attr& attr) {
  auto p = start_problem<Concrete>(layer.kind, prop, layer.alg, attr);
  p.src = from;
  p.dst = to;
  p.window = layer.window;
  p.weights = window_weights(layer, p, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_WEIGHTS);
  return p;
}

template <class Concrete>
std::shared_ptr<Problem> make_forward(const Layer& layer, prop_kind prop, const Tensor& bias,
                                      const primitive_attr& attr) {
  auto p = start_convolution<Concrete>(layer, prop, layer.src, layer.dst, attr);
  p.require_forward();
  // Integer weights under a real src are for the matrix products alone.
  const DataType type = is_integer(p.weights.type) || p.weights.opaque
                            ? DataType::undef
                            : common_factor_type(p.attr, p.src.type, p.weights.type);
  if (type != DataType::undef && type != p.src.type) {
    if (p.src.any) p.src = p.src.laid_out(channels_last_order(p.src.rank()));
    p.convert_first(ANYDNN_ARG_SRC, p.src, type);
  }
  if (type != DataType::undef && type != p.weights.type) {
    if (p.weights.any) p.weights = p.weights.laid_out(weights_channels_last_order());
    p.convert_first(ANYDNN_ARG_WEIGHTS, p.weights, type);
  }
  require_factors(p, p.weights.type);
  p.src_zero_point = quantization(p, kSrcZeroPoints, 2, p.src);
  p.weights_zero_point = quantization(p, kWeightsZeroPoints, 0, p.src);
  p.epilogue.combine(algorithm::binary_mul, quantization(p, kSrcScales, 0, p.dst));
  p.epilogue.combine(algorithm::binary_mul, quantization(p, kWeightsScales, is_grouped(layer) ? 3 : 1, p.dst));
  if (bias) p.epilogue.combine(algorithm::binary_add, {ANYDNN_ARG_BIAS, as_ncdhw(bias.with_implied_axes(0, 1))});
  p.append_attributes();
  return p.clone();
}

template <class Concrete>
std::shared_ptr<Problem> make_backward_data(const Layer& layer, const primitive_attr& attr) {
  auto p = start_convolution<Concrete>(layer, prop_kind::backward_data, layer.dst, layer.src, attr);
  p.flow_backward();
  require_real_factors("diff_dst", p.src.type, "weights", p.weights.type);
  p.require_quantization_among({});
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  return p.clone();
}

}  // namespace

Layer::Layer(primitive::kind layer_kind, algorithm layer_alg, const LayerNames& called, const memory::desc& from,
             const memory::desc& filters, const memory::desc& to)
    : kind(layer_kind),
      alg(layer_alg),
      names(called),
      src(given_tensor(from, called.src, true)),
      weights(given_tensor(filters, called.weights, true)),
      dst(given_tensor(to, called.dst, true)) {
  if (kind == primitive::kind::inner_product) {
    refuse_runtime_dims(src, names.src);
    refuse_runtime_dims(weights, names.weights);
    refuse_runtime_dims(dst, names.dst);
  }
  require(kind == primitive::kind::convolution || !weights.opaque, "{} is {}, a layout of convolution_forward",
          names.weights, weights);
}

Tensor Layer::checked_bias(const Tensor& bias, const char* name) const {
  require(!bias || bias.sizes() == Dims{dst.size(1)}, "{} is {}; it must be {{{}}}, the channels of {}", name,
          bias.sizes(), dst.size(1), names.dst);
  return bias.any ? bias.laid_out({0}) : bias;
}

void Layer::complete() {
  const Dims given = weights.sizes();
  require(weights.elements() > 0, "{} {} have a size of 0", names.weights, given);
  weights = weights.with_implied_axes(0, weights.rank() > src.rank() ? 0 : 1);
  weights = weights.with_implied_axes(3, 6 - weights.rank());
  const int64_t in = weights.size(0) * weights.size(2);
  const int64_t out = weights.size(0) * weights.size(1);
  require(src.size(1) == in, "{} {} has {} channels, but {} {} take {}", names.src, src.sizes(), src.size(1),
          names.weights, given, in);
  require(dst.size(1) == out, "{} {} has {} channels, but {} {} give {}", names.dst, dst.sizes(), dst.size(1),
          names.weights, given, out);
  src = as_ncdhw(src);
  dst = as_ncdhw(dst);
}

std::shared_ptr<Problem> Layer::forward(prop_kind prop, const Tensor& bias, const primitive_attr& attr) const {
  const auto make = is_transposed() ? make_forward<ConvBackwardDataProblem> : make_forward<ConvProblem>;
  return make(*this, prop, checked_bias(bias, "bias"), attr);
}

std::shared_ptr<Problem> Layer::backward_data(const primitive_attr& attr) const {
  return (is_transposed() ? make_backward_data<ConvProblem> : make_backward_data<ConvBackwardDataProblem>)(*this, attr);
}

std::shared_ptr<Problem> Layer::backward_weights(const Tensor& diff_bias, const primitive_attr& attr) const {
  auto p = start_problem<ConvBackwardWeightsProblem>(kind, prop_kind::backward_weights, alg, attr);
  require_real_factors("src", src.type, "diff_dst", dst.type);
  p.require_quantization_among({});
  p.require_only_eltwise_and_sum();
  p.src = is_transposed() ? dst : src;
  p.diff_dst = is_transposed() ? src : dst;
  if (is_transposed()) p.aliases = {{ANYDNN_ARG_SRC, {ANYDNN_ARG_DIFF_DST}}, {ANYDNN_ARG_DIFF_DST, {ANYDNN_ARG_SRC}}};
  p.dst = window_weights(*this, p, ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_WEIGHTS);
  p.diff_bias = checked_bias(diff_bias, "diff_bias");
  p.window = window;
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  return p.clone();
}

}  // namespace anydnn::impl
