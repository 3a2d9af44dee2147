#include "network.hpp"

#include <cmath>
#include <stdexcept>

#include "photo.hpp"

namespace resnet {
namespace {

using namespace anydnn;
using tag = memory::format_tag;

constexpr auto kInference = prop_kind::forward_inference;
constexpr auto kF32 = memory::data_type::f32;

// Batch normalization is a scale and a shift for each channel, so it folds into the filters and a bias.
std::pair<Parameter, std::vector<float>> fold(const Weights& weights, const std::string& conv,
                                              const std::string& norm) {
  constexpr float kEpsilon = 1e-5F;
  Parameter filters = weights.get(conv + ".weight", 4);
  std::vector<float> bias(filters.dims[0]);
  const auto statistic = [&](const char* name) -> const std::vector<float>& {
    const std::vector<float>& values = weights.get(norm + name, 1).values;
    if (values.size() != bias.size()) throw std::runtime_error(norm + name + " does not have the channels of " + conv);
    return values;
  };
  const auto& gamma = statistic(".weight");
  const auto& beta = statistic(".bias");
  const auto& mean = statistic(".running_mean");
  const auto& variance = statistic(".running_var");
  const size_t each = filters.values.size() / bias.size();
  for (size_t c = 0; c < bias.size(); ++c) {
    const float scale = gamma[c] / std::sqrt(variance[c] + kEpsilon);
    for (size_t i = 0; i < each; ++i) filters.values[c * each + i] *= scale;
    bias[c] = beta[c] - mean[c] * scale;
  }
  return {std::move(filters), std::move(bias)};
}

memory::desc image_after_window(const memory& src, memory::dim channels, memory::dim kernel, memory::dim stride,
                                memory::dim pad) {
  const memory::desc desc = src.get_desc();
  const memory::dim side = (desc.get_dims()[2] + 2 * pad - kernel) / stride + 1;
  return {{desc.get_dims()[0], channels, side, side}, desc.get_data_type(), tag::nhwc};
}

}  // namespace

Network::Network(const engine& engine, const Weights& weights, memory::data_type type, memory::dim batch)
    : engine_(engine),
      stream_(engine),
      weights_(weights),
      type_(type),
      input_({{batch, 3, kSide, kSide}, type, tag::nhwc}, engine) {
  memory x = conv(input_, "conv1", "bn1", {.stride = 2});
  x = pool(x, algorithm::pooling_max, 3, 2, 1);
  for (int layer = 1; layer <= 4; ++layer) {
    const auto name = [&](int i) { return "layer" + std::to_string(layer) + "." + std::to_string(i); };
    for (int i = 0; i == 0 || weights.has(name(i) + ".conv1.weight"); ++i)
      x = block(x, name(i), layer > 1 && i == 0 ? 2 : 1);
  }
  output_ = classify(pool(x, algorithm::pooling_avg_include_padding, x.get_desc().get_dims()[2], 1, 0));
}

memory Network::block(const memory& src, const std::string& name, memory::dim stride) {
  const auto layer = [&](const memory& x, const char* number, const ConvOptions& options) {
    return conv(x, name + ".conv" + number, name + ".bn" + number, options);
  };
  memory shortcut = src;
  if (weights_.has(name + ".downsample.0.weight")) {
    shortcut = conv(src, name + ".downsample.0", name + ".downsample.1", {.stride = stride, .relu = false});
  }
  if (!weights_.has(name + ".conv3.weight"))
    return layer(layer(src, "1", {.stride = stride}), "2", {.residual = shortcut});
  return layer(layer(layer(src, "1", {}), "2", {.stride = stride}), "3", {.residual = shortcut});
}

memory Network::conv(const memory& src, const std::string& name, const std::string& norm, const ConvOptions& options) {
  auto [filters, bias] = fold(weights_, name, norm);
  memory::dims dims = filters.dims;
  const memory::dim channels = dims[0];
  const memory::dim kernel = dims[2];
  if (const memory::dim groups = src.get_desc().get_dims()[1] / dims[1]; groups > 1) {  // ResNeXt
    dims = {groups, channels / groups, dims[1], dims[2], dims[3]};
  }
  post_ops ops;
  if (options.residual) ops.append_sum();
  if (options.relu) ops.append_eltwise(algorithm::eltwise_relu, 0, 0);
  primitive_attr attr;
  attr.set_post_ops(ops);

  const memory::dims strides(2, options.stride);
  const memory::dims pads(2, kernel / 2);
  const convolution_forward::primitive_desc pd(engine_, kInference, algorithm::convolution_auto, src.get_desc(),
                                               {dims, type_, tag::any}, {{channels}, kF32, tag::x},
                                               image_after_window(src, channels, kernel, options.stride, kernel / 2),
                                               strides, pads, pads, attr);
  return append(pd, {{ANYDNN_ARG_SRC, src},
                     {ANYDNN_ARG_WEIGHTS, upload(pd.weights_desc(), filters.values)},
                     {ANYDNN_ARG_BIAS, upload(pd.bias_desc(), bias)},
                     {ANYDNN_ARG_DST, options.residual}});
}

memory Network::pool(const memory& src, algorithm alg, memory::dim kernel, memory::dim stride, memory::dim pad) {
  const memory::desc dst = image_after_window(src, src.get_desc().get_dims()[1], kernel, stride, pad);
  return append(pooling_forward::primitive_desc(engine_, kInference, alg, src.get_desc(), dst, {stride, stride},
                                                {kernel, kernel}, {0, 0}, {pad, pad}, {pad, pad}),
                {{ANYDNN_ARG_SRC, src}});
}

memory Network::classify(const memory& features) {
  const Parameter& matrix = weights_.get("fc.weight", 2);
  const Parameter& bias = weights_.get("fc.bias", 1);
  const memory::dims sizes = features.get_desc().get_dims();
  const memory rows = features.view(features.get_desc().reshape({sizes[0], sizes[1]}));
  const memory::desc scores({sizes[0], matrix.dims[0]}, kF32, tag::nc);
  const inner_product_forward::primitive_desc pd(engine_, kInference, rows.get_desc(), {matrix.dims, type_, tag::any},
                                                 {bias.dims, kF32, tag::x}, scores);
  const memory logits = append(pd, {{ANYDNN_ARG_SRC, rows},
                                    {ANYDNN_ARG_WEIGHTS, upload(pd.weights_desc(), matrix.values)},
                                    {ANYDNN_ARG_BIAS, upload(pd.bias_desc(), bias.values)}});
  return append(softmax_forward::primitive_desc(engine_, kInference, algorithm::softmax_accurate, scores, scores, 1),
                {{ANYDNN_ARG_SRC, logits}});
}

memory Network::upload(const memory::desc& layout, const std::vector<float>& row_major) {
  const memory plain({layout.get_dims(), kF32, memory::dims()}, engine_);
  auto* values = plain.map_data<float>();
  std::copy(row_major.begin(), row_major.end(), values);
  plain.unmap_data(values);
  memory result(layout, engine_);
  reorder(plain, result).execute(stream_, plain, result);
  stream_.wait();
  return result;
}

memory Network::append(const primitive_desc& descriptor, Arguments arguments) {
  memory& dst = arguments[ANYDNN_ARG_DST];
  if (!dst) dst = memory(descriptor.dst_desc(), engine_);
  return steps_.emplace_back(primitive(descriptor), arguments).second.at(ANYDNN_ARG_DST);
}

void Network::set_input(const std::vector<float>& photo) {
  // A stride of 0 repeats the photo along the batch.
  const memory repeated({input_.get_desc().get_dims(), kF32, {0, 1, 3 * kSide, 3}}, engine_);
  auto* values = repeated.map_data<float>();
  std::copy(photo.begin(), photo.end(), values);
  repeated.unmap_data(values);
  reorder(repeated, input_).execute(stream_, repeated, input_);
  stream_.wait();
}

void Network::run(int times) {
  for (int i = 0; i < times; ++i) {
    for (const auto& [step, arguments] : steps_) step.execute(stream_, arguments);
  }
  stream_.wait();
}

std::vector<float> Network::probabilities() const {
  auto* values = output_.map_data<float>();
  std::vector<float> first(values, values + output_.get_desc().get_dims()[1]);
  output_.unmap_data(values);
  return first;
}

}  // namespace resnet
