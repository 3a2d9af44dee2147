#include "anydnn/rnn.hpp"

#include <cmath>

#include "common/composite/rnn.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

using Descriptors = std::map<int, memory::desc>;

// Each layer is planned by itself, and float counts the steps exactly.
constexpr int64_t kMostLayers = 1024;
constexpr int64_t kMostSteps = 1 << 24;

// A Role is one of the tensors of the forward pass.
struct Role {
  int key;
  const char* name;
  const char* axes;
  bool is_optional = false;
  bool is_factor = false;  // It must have the type of src_layer.
  int gate_axis = -1;      // This axis and the next must count as one.
};
constexpr std::array<Role, 12> kRoles{{
    {ANYDNN_ARG_SRC_LAYER, "src_layer", "T, N, SLC"},
    {ANYDNN_ARG_WEIGHTS_LAYER, "weights_layer", "L, D, SLC, G, DHC", false, true, 3},
    {ANYDNN_ARG_WEIGHTS_ITER, "weights_iter", "L, D, SIC, G, DHC", false, true, 3},
    {ANYDNN_ARG_WEIGHTS_PROJECTION, "weights_projection", "L, D, DHC, DIC", true, true},
    {ANYDNN_ARG_WEIGHTS_PEEPHOLE, "weights_peephole", "L, D, 3, DHC", true, false, 2},
    {ANYDNN_ARG_BIAS, "bias", "L, D, G, DHC", true, false, 2},
    {ANYDNN_ARG_SRC_ITER, "src_iter", "L, D, N, SIC", true},
    {ANYDNN_ARG_SRC_ITER_C, "src_iter_c", "L, D, N, DHC", true},
    {ANYDNN_ARG_AUGRU_ATTENTION, "attention", "T, N, 1", true},
    {ANYDNN_ARG_DST_LAYER, "dst_layer", "T, N, DLC"},
    {ANYDNN_ARG_DST_ITER, "dst_iter", "L, D, N, DIC", true},
    {ANYDNN_ARG_DST_ITER_C, "dst_iter_c", "L, D, N, DHC", true},
}};

// Takes in a tensor or its gradient. `any` becomes row-major.
void take(RnnProblem& p, const Descriptors& given, const Role& role, bool is_gradient) {
  const int key = role.key + (is_gradient ? kGradientOffset : 0);
  const std::string name = std::string(is_gradient ? "diff_" : "") + role.name;
  const memory::desc desc = given.contains(key) ? given.at(key) : memory::desc();
  if (is_gradient) require(!desc || p.has(role.key), "{} is given, but {} is empty", name, role.name);
  if (!desc && (is_gradient ? !p.has(role.key) : role.is_optional)) return;

  const Tensor& tensor = p.tensors[key] = given_plain(desc, name.c_str(), true);
  const auto rank = static_cast<int>(std::ranges::count(std::string_view(role.axes), ',')) + 1;
  require(tensor.rank() == rank, "{} is {}; it must be {{{}}}", name, tensor.sizes(), role.axes);
  if (tensor.type != DataType::f32 && !is_half(tensor.type))
    fail(anydnn_unimplemented, "{} is {}, but the recurrent primitives take only f32, f16 and bf16, and have no int8",
         name, tensor.type);
  if (role.is_factor && !is_gradient && tensor.type != p.tensors.at(ANYDNN_ARG_SRC_LAYER).type)
    fail(anydnn_unimplemented, "{} is {}; it must have the type of src_layer", name, tensor.type);
  if (role.gate_axis >= 0 && !joint_stride(tensor, {role.gate_axis, role.gate_axis + 1}))
    fail(anydnn_unimplemented, "{} is {}; the channels of each gate must follow those of the one before", name, tensor);
}

Dims sizes_for(const RnnProblem& p, int key) {
  const int64_t layers = p.layers();
  const int64_t directions = p.directions();
  const int64_t hidden = p.hidden_channels();
  const int64_t outputs = p.state_channels() * (p.direction == rnn_direction::bidirectional_concat ? 2 : 1);
  switch (key) {
    case ANYDNN_ARG_WEIGHTS_LAYER: return {layers, directions, p.input_channels(), p.gates(), hidden};
    case ANYDNN_ARG_WEIGHTS_ITER: return {layers, directions, p.first_state_channels(), p.gates(), hidden};
    case ANYDNN_ARG_WEIGHTS_PROJECTION: return {layers, directions, hidden, p.state_channels()};
    case ANYDNN_ARG_WEIGHTS_PEEPHOLE: return {layers, directions, 3, hidden};
    case ANYDNN_ARG_BIAS: return {layers, directions, p.is_linear_before_reset() ? 4 : p.gates(), hidden};
    case ANYDNN_ARG_SRC_ITER: return {layers, directions, p.batch(), p.first_state_channels()};
    case ANYDNN_ARG_DST_ITER: return {layers, directions, p.batch(), p.state_channels()};
    case ANYDNN_ARG_SRC_ITER_C:
    case ANYDNN_ARG_DST_ITER_C: return {layers, directions, p.batch(), hidden};
    case ANYDNN_ARG_AUGRU_ATTENTION: return {p.steps(), p.batch(), 1};
    case ANYDNN_ARG_DST_LAYER: return {p.steps(), p.batch(), outputs};
    default: return p.src.sizes();
  }
}

void check_sizes(const RnnProblem& p) {
  for (const Role& role : kRoles) {
    for (const int key : {role.key, role.key + kGradientOffset}) {
      if (!p.has(key)) continue;
      require(p.tensors.at(key).sizes() == sizes_for(p, role.key), "{}{} is {}; as {{{}}} it must be {}",
              key == role.key ? "" : "diff_", role.name, p.tensors.at(key).sizes(), role.axes, sizes_for(p, role.key));
    }
  }
  require(p.layers() >= 1 && p.layers() <= kMostLayers, "weights_layer has {} layers; there must be 1 to {}",
          p.layers(), kMostLayers);
  require(p.steps() <= kMostSteps, "src_layer has {} steps; the limit is 2^24", p.steps());
  require(std::min({p.input_channels(), p.first_state_channels(), p.hidden_channels(), p.state_channels()}) > 0,
          "SLC is {}, SIC {}, DHC {} and DIC {}; none may be 0", p.input_channels(), p.first_state_channels(),
          p.hidden_channels(), p.state_channels());
  require(p.layers() == 1 || p.input_channels() == p.state_channels(),
          "src_layer has {} channels; with several layers it must have the {} of the state", p.input_channels(),
          p.state_channels());
  require(p.first_state_channels() == p.state_channels() || (p.steps() == 1 && !p.is_gru() && !p.attr.has_rnn_lengths),
          "weights_iter takes {} channels, but the state has {}; they may differ only in one step of a vanilla RNN or "
          "LSTM without lengths",
          p.first_state_channels(), p.state_channels());
}

void check_cell(const RnnProblem& p) {
  for (const int key :
       {ANYDNN_ARG_SRC_ITER_C, ANYDNN_ARG_DST_ITER_C, ANYDNN_ARG_WEIGHTS_PEEPHOLE, ANYDNN_ARG_WEIGHTS_PROJECTION})
    require(p.is_lstm() || !p.has(key), "{} is given, but {} has none",
            std::ranges::find(kRoles, key, &Role::key)->name, p.alg);
  const bool attends = p.alg == algorithm::vanilla_augru || p.alg == algorithm::lbr_augru;
  require(attends == p.has(ANYDNN_ARG_AUGRU_ATTENTION), "attention is {}, but the cell is {}",
          attends ? "empty" : "given", p.alg);
}

void set_activation(RnnProblem& p, algorithm activation, float alpha) {
  constexpr std::array kAlgorithms{algorithm::eltwise_relu, algorithm::eltwise_tanh, algorithm::eltwise_logistic};
  const auto* const found = std::ranges::find(kAlgorithms, activation);
  require(found != kAlgorithms.end(), "activation is {}; it must be eltwise_relu, eltwise_tanh or eltwise_logistic",
          activation);
  require(std::isfinite(alpha), "alpha is {}; it must be finite", alpha);
  p.activation = static_cast<CellActivation>(found - kAlgorithms.begin());
  p.parameters.activation = activation;
  p.parameters.alpha = p.alpha = alpha;
}

RnnProblem make_rnn(RnnProblem p, const Descriptors& given) {
  if (!p.is_backward()) p.require_forward();
  p.require_family(AlgorithmFamily::rnn);
  p.require_no_post_ops();
  p.require_quantization_among({});
  require(p.direction >= rnn_direction::unidirectional_left2right && p.direction <= rnn_direction::bidirectional_sum,
          "direction is undef, or not one of rnn_direction");
  for (const Role& role : kRoles) {
    take(p, given, role, false);
    if (p.is_backward()) take(p, given, role, true);
  }
  for (const auto& [key, desc] : given)
    require(!desc || p.has(key), "{} is no tensor of this pass", argument_name(key));
  p.src = p.tensors.at(ANYDNN_ARG_SRC_LAYER);
  p.dst = p.tensors.at(ANYDNN_ARG_DST_LAYER);
  check_cell(p);
  check_sizes(p);
  if (p.attr.has_rnn_lengths) p.tensors[ANYDNN_ARG_LENGTHS] = Tensor::row_major({p.batch()}, DataType::s32);
  if (p.prop != prop_kind::forward_inference)
    p.tensors[ANYDNN_ARG_WORKSPACE] = Tensor::row_major({rnn_workspace_bytes(p)}, DataType::u8);
  return p;
}

}  // namespace
}  // namespace impl

rnn_primitive_desc_base::rnn_primitive_desc_base(const engine& owner, prop_kind prop, algorithm cell,
                                                 rnn_direction direction, const std::map<int, memory::desc>& tensors,
                                                 const primitive_attr& attr, bool allow_empty, algorithm activation,
                                                 float alpha, rnn_flags flags)
    : primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::RnnProblem>(primitive::kind::rnn, prop, cell, attr);
        impl::require(flags <= rnn_flags::diff_weights_overwrite, "flags is {}, which is not one of rnn_flags",
                      static_cast<unsigned>(flags));
        p.overwrites_gradients = flags == rnn_flags::diff_weights_overwrite;
        p.parameters.direction = p.direction = direction;
        if (cell == algorithm::vanilla_rnn) impl::set_activation(p, activation, alpha);
        return impl::make_rnn(std::move(p), tensors);
      })) {}

}  // namespace anydnn
