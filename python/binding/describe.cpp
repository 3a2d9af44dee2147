#include "describe.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace binding {
namespace {

using namespace anydnn;
constexpr std::string_view kOperand = "operand";
constexpr prop_kind kInference = prop_kind::forward_inference;

algorithm algorithm_named(const std::string& name) {
#define ANYDNN_ENTRY(alg) {#alg, algorithm::alg},
  static const std::map<std::string, algorithm> kAll{ANYDNN_DEFINED_ALGORITHMS(ANYDNN_ENTRY)};
  if (!kAll.contains(name)) throw std::invalid_argument(fmt::format("there is no algorithm '{}'", name));
  return kAll.at(name);
}

// Dimensions that are missing come first and have size 1, as in NumPy.
memory::desc with_rank(const memory::desc& tensor, int rank) {
  memory::dims sizes = tensor.get_dims();
  if (!tensor || std::ssize(sizes) >= rank) return tensor;
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return tensor.reshape(sizes);
}

class Describer {
 public:
  Describer(const Request& request, const Descriptors& tensors) : request_(request), tensors_(tensors) {}

  memory::desc weights() const {
    memory::desc given = tensor(tensors_.contains("diff_weights") ? "diff_weights" : "weights");
    if (request_.options.contains("weights_shape"))
      given = {list("weights_shape"), given.get_data_type(), memory::dims()};
    if (request_.kind == "linear") {
      given = given.permute_axes({1, 0});
    } else if (request_.options.contains("groups") && integer("groups") > 1) {
      memory::dims sizes = given.get_dims();
      sizes[0] /= integer("groups");
      sizes.insert(sizes.begin(), integer("groups"));
      given = given.reshape(sizes);
    }
    if (request_.options.contains("weights_strides"))
      return {given.get_dims(), given.get_data_type(), list("weights_strides")};
    if (!request_.options.contains("weights_tag")) return given;
    return memory::desc::from_tag(given.get_dims(), given.get_data_type(), text("weights_tag"));
  }

  primitive_desc describe(const engine& owner, bool chooses_weights) const {
    const std::string& kind = request_.kind;
    const memory::desc src = tensor("src");
    const memory::desc dst = tensor("dst");
    const primitive_attr attr = attributes();
    if (kind.starts_with("convolution") || kind == "linear" || kind == "matmul") {
      const memory::desc own = weights();
      const memory::desc filters =
          chooses_weights ? memory::desc(own.get_dims(), own.get_data_type(), memory::format_tag::any) : own;
      if (kind.starts_with("convolution")) return convolution(owner, filters, attr);
      const int rank = std::max(dst.get_ndims(), 2);
      return matmul::primitive_desc(owner, with_rank(src, rank), with_rank(filters, rank),
                                    with_rank(tensor("bias"), rank), with_rank(dst, rank), attr);
    }
    if (kind.starts_with("attention")) return attention(owner, attr);
    if (kind.ends_with("norm")) return normalization(owner, attr);
    if (kind == "softmax")
      return softmax_forward::primitive_desc(owner, kInference, alg(), src, dst, static_cast<int>(integer("axis")),
                                             attr);
    if (kind == "eltwise")
      return eltwise_forward::primitive_desc(owner, kInference, alg(), src, dst, real("alpha"), real("beta"), attr);
    if (kind == "binary")
      return binary::primitive_desc(owner, alg(), with_rank(src, dst.get_ndims()),
                                    with_rank(tensor("other"), dst.get_ndims()), dst, attr);
    if (kind == "reduction") return reduction::primitive_desc(owner, alg(), src, dst, 0, 0, attr);
    if (kind == "pooling")
      return pooling_forward::primitive_desc(owner, kInference, alg(), src, dst, list("strides"), list("kernel"),
                                             list("dilates"), list("padding"), list("padding"), attr);
    throw std::invalid_argument(fmt::format("there is no operation '{}'", kind));
  }

 private:
  memory::desc tensor(const std::string& name) const {
    return tensors_.contains(name) ? tensors_.at(name) : memory::desc();
  }
  float real(const char* name) const { return static_cast<float>(std::get<double>(request_.options.at(name))); }
  memory::dim integer(const char* name) const {
    return static_cast<memory::dim>(std::get<double>(request_.options.at(name)));
  }
  const memory::dims& list(const char* name) const { return std::get<memory::dims>(request_.options.at(name)); }
  const std::string& text(const char* name) const { return std::get<std::string>(request_.options.at(name)); }
  algorithm alg() const { return algorithm_named(text("algorithm")); }

  primitive_attr attributes() const {
    post_ops ops;
    for (const auto& [name, alpha, beta] : request_.post_ops) {
      const memory::desc operand = tensor(fmt::format("{}{}", kOperand, ops.len()));
      operand ? ops.append_binary(
                    algorithm_named(name),
                    with_rank(operand, std::max(tensor("dst").get_ndims(), request_.kind == "linear" ? 2 : 1)))
              : ops.append_eltwise(algorithm_named(name), alpha, beta);
    }
    primitive_attr attr;
    attr.set_post_ops(ops);
    if (request_.options.contains("tf32") && integer("tf32") != 0) attr.set_fpmath_mode(fpmath_mode::tf32);
    return attr;
  }

  primitive_desc convolution(const engine& owner, const memory::desc& filters, const primitive_attr& attr) const {
    constexpr algorithm kDirect = algorithm::convolution_direct;
    const auto [strides, dilates, padding] = std::tie(list("strides"), list("dilates"), list("padding"));
    if (request_.kind == "convolution_backward_data")
      return convolution_backward_data::primitive_desc(owner, kDirect, tensor("diff_src"), filters, tensor("diff_dst"),
                                                       strides, dilates, padding, padding, {}, attr);
    if (request_.kind == "convolution_backward_weights")
      return convolution_backward_weights::primitive_desc(owner, kDirect, tensor("src"), filters, tensor("diff_bias"),
                                                          tensor("diff_dst"), strides, dilates, padding, padding, {},
                                                          attr);
    return convolution_forward::primitive_desc(owner, kInference, kDirect, tensor("src"), filters, tensor("bias"),
                                               tensor("dst"), strides, dilates, padding, padding, attr);
  }

  primitive_desc attention(const engine& owner, const primitive_attr& attr) const {
    sdpa_options options;
    if (request_.options.contains("scale")) options.set_scale(real("scale"));
    if (request_.options.contains("causal"))
      options.set_causal(text("causal") == "top_left" ? diagonal::top_left : diagonal::bottom_right);
    options.set_mask(with_rank(tensor("mask"), 4)).set_key_lengths(tensor("key_lengths"));
    sdpa_forward::primitive_desc forward(owner, tensor("log_sum_exp") ? prop_kind::forward_training : kInference,
                                         tensor("queries"), tensor("keys"), tensor("values"), tensor("dst"), options,
                                         attr);
    if (request_.kind == "attention") return forward;
    return sdpa_backward::primitive_desc(owner, tensor("diff_queries"), tensor("diff_keys"), tensor("diff_values"),
                                         tensor("diff_dst"), forward);
  }

  // The arrays that are present decide the pass and the flags.
  primitive_desc normalization(const engine& owner, const primitive_attr& attr) const {
    using enum normalization_flags;
    const bool is_backward = tensors_.contains("diff_dst");
    const bool has_statistics = integer("given_statistics") != 0;
    const normalization_flags flags =
        (tensor("scale") ? use_scale : none) | (tensor("shift") || tensor("diff_shift") ? use_shift : none) |
        (has_statistics ? use_global_stats : none) | (request_.kind == "rms_norm" ? rms_norm : none);
    const prop_kind prop = is_backward                             ? prop_kind::backward
                           : tensor("variance") && !has_statistics ? prop_kind::forward_training
                                                                   : kInference;
    const memory::desc src = with_rank(tensor("src"), 2);
    const memory::desc result = with_rank(tensor(is_backward ? "diff_src" : "dst"), 2);
    const memory::desc diff_dst = with_rank(tensor("diff_dst"), 2);
    const float epsilon = real("epsilon");
    if (request_.kind == "layer_norm" || request_.kind == "rms_norm") {
      const memory::data_type type = parameter_type();
      if (is_backward)
        return layer_normalization_backward::primitive_desc(owner, prop, result, diff_dst, src, tensor("variance"),
                                                            type, type, epsilon, flags, {}, attr);
      return layer_normalization_forward::primitive_desc(owner, prop, src, result, tensor("variance"), type, epsilon,
                                                         flags, attr);
    }
    if (request_.kind == "batch_norm") {
      if (is_backward)
        return batch_normalization_backward::primitive_desc(owner, prop, result, diff_dst, src, epsilon, flags, {},
                                                            attr);
      return batch_normalization_forward::primitive_desc(owner, prop, src, result, epsilon, flags, attr);
    }
    const memory::dim groups = integer("channel_groups");
    if (is_backward)
      return group_normalization_backward::primitive_desc(owner, prop, result, diff_dst, src, groups, epsilon, flags,
                                                          {}, attr);
    return group_normalization_forward::primitive_desc(owner, prop, src, result, groups, epsilon, flags, attr);
  }

  memory::data_type parameter_type() const {
    for (const char* name : {"scale", "shift", "diff_shift"}) {
      if (tensor(name)) return tensor(name).get_data_type();
    }
    return memory::data_type::f32;
  }

  const Request& request_;
  const Descriptors& tensors_;
};

}  // namespace

int key_of(const std::string& name) {
  static const std::map<std::string, int> kKeys{{"src", ANYDNN_ARG_SRC},
                                                {"other", ANYDNN_ARG_SRC_1},
                                                {"weights", ANYDNN_ARG_WEIGHTS},
                                                {"bias", ANYDNN_ARG_BIAS},
                                                {"dst", ANYDNN_ARG_DST},
                                                {"queries", ANYDNN_ARG_QUERIES},
                                                {"keys", ANYDNN_ARG_KEYS},
                                                {"values", ANYDNN_ARG_VALUES},
                                                {"mask", ANYDNN_ARG_ATTN_MASK},
                                                {"key_lengths", ANYDNN_ARG_KEY_LENGTHS},
                                                {"log_sum_exp", ANYDNN_ARG_LOG_SUM_EXP},
                                                {"scale", ANYDNN_ARG_SCALE},
                                                {"shift", ANYDNN_ARG_SHIFT},
                                                {"mean", ANYDNN_ARG_MEAN},
                                                {"variance", ANYDNN_ARG_VARIANCE},
                                                {"diff_src", ANYDNN_ARG_DIFF_SRC},
                                                {"diff_dst", ANYDNN_ARG_DIFF_DST},
                                                {"diff_weights", ANYDNN_ARG_DIFF_WEIGHTS},
                                                {"diff_bias", ANYDNN_ARG_DIFF_BIAS},
                                                {"diff_queries", ANYDNN_ARG_DIFF_QUERIES},
                                                {"diff_keys", ANYDNN_ARG_DIFF_KEYS},
                                                {"diff_values", ANYDNN_ARG_DIFF_VALUES},
                                                {"diff_scale", ANYDNN_ARG_DIFF_SCALE},
                                                {"diff_shift", ANYDNN_ARG_DIFF_SHIFT}};
  if (!name.starts_with(kOperand)) return kKeys.at(name);
  return ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(std::stoi(name.substr(kOperand.size()))) | ANYDNN_ARG_SRC_1;
}

memory::desc weights_of(const Request& request, const Descriptors& tensors) {
  return Describer(request, tensors).weights();
}

primitive_desc describe(const Request& request, const Descriptors& tensors, const engine& engine,
                        bool chooses_weights) {
  return Describer(request, tensors).describe(engine, chooses_weights);
}

}  // namespace binding
