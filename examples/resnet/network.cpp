#include "network.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "shared/photo.hpp"

namespace example {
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

float largest_magnitude(const float* values, size_t count) {
  float largest = 1e-20F;  // never 0, so that a scale can divide
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, std::fabs(values[i]));
  return largest;
}

// Moves the scales of the input channels into the filters, stretches each output channel's to the range of s8, and
// gives the scales that undo that.
Values quantize(Parameter& filters, const Values& src_scales) {
  Values scales(filters.dims[0]);
  const size_t inputs = filters.dims[1];
  const size_t each = filters.values.size() / scales.size();
  for (size_t c = 0; c < scales.size(); ++c) {
    float* filter = &filters.values[c * each];
    const size_t group = c * (src_scales.size() / inputs) / scales.size();
    for (size_t i = 0; i < each; ++i) filter[i] *= src_scales[group * inputs + i * inputs / each];
    scales[c] = largest_magnitude(filter, each) / 127;
    for (size_t i = 0; i < each; ++i) filter[i] /= scales[c];
  }
  return scales;
}

Values divided(Values values, const Values& divisors) {
  std::transform(values.begin(), values.end(), divisors.begin(), values.begin(), std::divides());
  return values;
}

memory::desc image_after_window(const memory& src, memory::dim channels, memory::dim kernel, memory::dim stride,
                                memory::data_type type) {
  const memory::dims dims = src.get_desc().get_dims();
  const memory::dim side = (dims[2] + kernel / 2 * 2 - kernel) / stride + 1;
  return {{dims[0], channels, side, side}, type, tag::nhwc};
}

}  // namespace

Network::Network(const engine& engine, const Weights& weights, memory::data_type type, memory::dim batch, Ranges ranges)
    : engine_(engine),
      stream_(engine),
      weights_(weights),
      type_(type),
      ranges_(std::move(ranges)),
      input_{memory({{batch, 3, kSide, kSide}, type, tag::nhwc}, engine), scales_for(0, type)} {
  Image x = max_pool(conv(input_, "conv1", "bn1", {.stride = 2}));
  for (int layer = 1; layer <= 4; ++layer) {
    const auto name = [&](int i) { return "layer" + std::to_string(layer) + "." + std::to_string(i); };
    for (int i = 0; i == 0 || weights.has(name(i) + ".conv1.weight"); ++i)
      x = block(x, name(i), layer > 1 && i == 0 ? 2 : 1);
  }
  output_ = classify(average(x));
  graph_ = as_graph(stream_, [&] { enqueue_steps(); });
}

// A channel's scale is the geometric mean of what its own range and the widest would give. A narrow channel then keeps
// more of its digits, without its weights in the next layer shrinking to nothing.
Values Network::scales_for(size_t index, memory::data_type type) const {
  if (!is_quantized()) return {};
  Values scales = ranges_.at(index);
  const float widest = largest_magnitude(scales.data(), scales.size());
  for (float& scale : scales)
    scale = widest * std::sqrt(std::max(scale / widest, 1e-3F)) / (type == memory::data_type::u8 ? 255.F : 127.F);
  return scales;
}

Network::Image Network::block(const Image& src, const std::string& name, memory::dim stride) {
  const auto layer = [&](const Image& x, const char* number, const ConvOptions& options) {
    return conv(x, name + ".conv" + number, name + ".bn" + number, options);
  };
  Image shortcut = src;
  if (weights_.has(name + ".downsample.0.weight")) {
    shortcut = conv(src, name + ".downsample.0", name + ".downsample.1", {.stride = stride, .relu = false});
  }
  if (!weights_.has(name + ".conv3.weight"))
    return layer(layer(src, "1", {.stride = stride}), "2", {.residual = shortcut});
  return layer(layer(layer(src, "1", {}), "2", {.stride = stride}), "3", {.residual = shortcut});
}

Network::Image Network::conv(const Image& src, const std::string& name, const std::string& norm,
                             const ConvOptions& options) {
  auto [filters, bias] = fold(weights_, name, norm);
  memory::dims dims = filters.dims;
  const memory::dim channels = dims[0];
  const memory::dim kernel = dims[2];
  const memory::dim groups = src.data.get_desc().get_dims()[1] / dims[1];
  if (groups > 1) dims = {groups, channels / groups, dims[1], dims[2], dims[3]};  // ResNeXt

  // After a ReLU, u8 has twice the resolution.
  const memory::data_type type = is_quantized() && options.relu ? memory::data_type::u8 : type_;
  const Values scales = scales_for(steps_.size() + 1, type);
  const memory::desc dst = image_after_window(src.data, channels, kernel, options.stride, type);
  Arguments arguments{{ANYDNN_ARG_SRC, src.data}};
  post_ops ops;
  if (const memory& residual = options.residual.data) {
    ops.append_sum(1, 0, residual.get_desc().get_data_type());
    arguments[ANYDNN_ARG_DST] = residual.view(dst);
  }
  if (options.relu) ops.append_eltwise(algorithm::eltwise_relu, 0, 0);
  primitive_attr attr;
  attr.set_post_ops(ops);
  attr.set_constant_weights(true);
  if (is_quantized()) {
    // The sums are brought to the units of the residual if there is one, and from there to those of the result.
    const Values& units = options.residual.data ? options.residual.scales : scales;
    bias = divided(bias, units);
    attr.set_scales_mask(ANYDNN_ARG_WEIGHTS, groups > 1 ? 3 : 1);
    arguments[ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS] = upload(divided(quantize(filters, src.scales), units));
    if (options.residual.data) {
      attr.set_scales_mask(ANYDNN_ARG_DST, 2);
      arguments[ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_DST] = upload(divided(scales, units));
    }
  }

  const memory::dims strides(2, options.stride);
  const memory::dims pads(2, kernel / 2);
  const convolution_forward::primitive_desc pd(engine_, kInference, algorithm::convolution_auto, src.data.get_desc(),
                                               {dims, type_, tag::any}, {{channels}, kF32, tag::x}, dst, strides, pads,
                                               pads, attr);
  arguments[ANYDNN_ARG_WEIGHTS] = upload(pd.weights_desc(), filters.values);
  arguments[ANYDNN_ARG_BIAS] = upload(bias);
  return {append(pd, arguments), scales};
}

Network::Image Network::max_pool(const Image& src) {
  const memory::desc from = src.data.get_desc();
  const memory::desc to = image_after_window(src.data, from.get_dims()[1], 3, 2, from.get_data_type());
  const pooling_forward::primitive_desc pd(engine_, kInference, algorithm::pooling_max, from, to, {2, 2}, {3, 3},
                                           {0, 0}, {1, 1}, {1, 1});
  return {append(pd, {{ANYDNN_ARG_SRC, src.data}}), src.scales};
}

// The classifier stays in floating point.
memory Network::average(const Image& src) {
  const memory::dims dims = src.data.get_desc().get_dims();
  post_ops ops;
  Arguments arguments{{ANYDNN_ARG_SRC, src.data}};
  if (is_quantized()) {
    const memory::desc channels({1, dims[1], 1, 1}, kF32, tag::nhwc);
    ops.append_binary(algorithm::binary_mul, channels);
    arguments[ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(0) | ANYDNN_ARG_SRC_1] = upload(channels, src.scales);
  }
  primitive_attr attr;
  attr.set_post_ops(ops);
  const memory::desc to({dims[0], dims[1], 1, 1}, is_quantized() ? kF32 : type_, tag::nhwc);
  return append(
      pooling_forward::primitive_desc(engine_, kInference, algorithm::pooling_avg_include_padding, src.data.get_desc(),
                                      to, {1, 1}, {dims[2], dims[3]}, {0, 0}, {0, 0}, {0, 0}, attr),
      arguments);
}

memory Network::classify(const memory& features) {
  const Parameter& matrix = weights_.get("fc.weight", 2);
  const Parameter& bias = weights_.get("fc.bias", 1);
  const memory::dims sizes = features.get_desc().get_dims();
  const memory rows = features.view(features.get_desc().reshape({sizes[0], sizes[1]}));
  const memory::desc scores({sizes[0], matrix.dims[0]}, kF32, tag::nc);
  const inner_product_forward::primitive_desc pd(engine_, kInference, rows.get_desc(),
                                                 {matrix.dims, rows.get_desc().get_data_type(), tag::any},
                                                 {bias.dims, kF32, tag::x}, scores);
  const memory logits = append(pd, {{ANYDNN_ARG_SRC, rows},
                                    {ANYDNN_ARG_WEIGHTS, upload(pd.weights_desc(), matrix.values)},
                                    {ANYDNN_ARG_BIAS, upload(bias.values)}});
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

memory Network::upload(const std::vector<float>& values) {
  return upload({{static_cast<memory::dim>(values.size())}, kF32, tag::x}, values);
}

memory Network::append(const primitive_desc& descriptor, Arguments arguments) {
  memory& dst = arguments[ANYDNN_ARG_DST];
  if (!dst) dst = memory(descriptor.dst_desc(), engine_);
  return steps_.emplace_back(primitive(descriptor), arguments).second.at(ANYDNN_ARG_DST);
}

void Network::set_input(const std::vector<float>& photo) {
  // A stride of 0 repeats the photo along the batch.
  const memory repeated({input_.data.get_desc().get_dims(), kF32, {0, 1, 3 * kSide, 3}}, engine_);
  auto* values = repeated.map_data<float>();
  for (size_t i = 0; i < photo.size(); ++i) values[i] = is_quantized() ? photo[i] / input_.scales[i % 3] : photo[i];
  repeated.unmap_data(values);
  reorder(repeated, input_.data).execute(stream_, repeated, input_.data);
  stream_.wait();
}

void Network::enqueue_steps() const {
  for (const auto& [step, arguments] : steps_) step.execute(stream_, arguments);
}

void Network::run(int times) {
  for (int i = 0; i < times; ++i) graph_ ? graph_() : enqueue_steps();
  stream_.wait();
}

void Network::calibrate(Ranges& ranges) {
  ranges.resize(steps_.size() + 1);
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (i > 0) steps_[i - 1].first.execute(stream_, steps_[i - 1].second);
    stream_.wait();
    const memory& tensor = i == 0 ? input_.data : steps_[i - 1].second.at(ANYDNN_ARG_DST);
    auto* values = tensor.map_data<float>();
    Values& channels = ranges[i];
    channels.resize(tensor.get_desc().get_dims()[1]);
    for (size_t n = 0; n < tensor.get_desc().get_size() / sizeof(float); ++n)
      channels[n % channels.size()] = std::max(channels[n % channels.size()], std::fabs(values[n]));
    tensor.unmap_data(values);
  }
}

std::vector<float> Network::probabilities() const {
  auto* values = output_.map_data<float>();
  std::vector<float> first(values, values + output_.get_desc().get_dims()[1]);
  output_.unmap_data(values);
  return first;
}

}  // namespace example
