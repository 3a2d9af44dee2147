#include "common/problems/normalization.hpp"

#include "anydnn/normalization.hpp"
#include "common/api/runtime_dims.hpp"
#include "common/problems/product.hpp"
#include "common/tensor/window.hpp"

namespace anydnn {
namespace impl {
namespace {

using Flags = normalization_flags;

struct Request {
  primitive::kind kind;
  prop_kind prop;
  float epsilon;
  Flags flags;

  DataType scale_type = DataType::f32;
  DataType diff_scale_type = DataType::f32;

  int64_t groups = 0;

  bool has(Flags flag) const { return (flags & flag) != Flags::none; }
};

// `data` is the forward pass's src.
template <class Concrete>
Concrete start(const Request& r, const Tensor& data, const primitive_attr& attr) {
  auto p = start_problem<Concrete>(r.kind, r.prop, algorithm::undef, attr);
  const Flags own = r.kind == primitive::kind::batch_normalization   ? Flags::fuse_norm_relu | Flags::fuse_norm_add_relu
                    : r.kind == primitive::kind::layer_normalization ? Flags::rms_norm
                                                                     : Flags::none;
  const Flags valid = Flags::use_global_stats | Flags::use_scale | Flags::use_shift | own;
  require((r.flags & valid) == r.flags, "flags is {}, but {} takes only the bits of {}", static_cast<unsigned>(r.flags),
          to_string(r.kind), static_cast<unsigned>(valid));
  require(r.epsilon >= 0, "epsilon is {}; it must be 0 or more", r.epsilon);
  const int most = p.has_channel_statistics() ? 5 : ANYDNN_MAX_NDIMS;
  require(data.rank() >= 2 && data.rank() <= most, "src {} has {} dimensions; it must have 2 to {}", data.sizes(),
          data.rank(), most);
  for (const DataType type : {r.scale_type, r.diff_scale_type}) {
    require(is_real(type), "the type of scale and shift is {}; it must be a floating-point one", type);
  }
  if constexpr (std::is_same_v<Concrete, GroupNormalizationProblem>) {
    if (data.axes[1].runtime_size) refuse_runtime_dims(data, "src");
    require(r.groups > 0 && data.size(1) % r.groups == 0, "groups is {}; it must divide the {} channels of src",
            r.groups, data.size(1));
    p.groups = r.groups;
  }
  p.parameters = {.epsilon = r.epsilon, .group_size = r.groups, .flags = r.flags};
  p.epsilon = r.epsilon;
  p.is_rms = r.has(Flags::rms_norm);
  p.has_global_stats = r.has(Flags::use_global_stats);
  p.has_relu = r.has(Flags::fuse_norm_relu | Flags::fuse_norm_add_relu);
  return p;
}

Tensor full_rank(const NormalizationProblem& p, const Tensor& tensor) {
  if (p.kind == primitive::kind::group_normalization) return given_image(tensor, "a tensor of group_normalization", 2);
  return p.has_channel_statistics() ? as_ncdhw(tensor) : tensor;
}

// Returns an f32 tensor that has these axes of `data`, run-time sizes included.
Tensor with_axes_of(const Tensor& data, int first, int count) {
  const Dims all = data.sizes();
  Tensor result = Tensor::undecided(Dims(all.begin() + first, all.begin() + first + count), DataType::f32);
  for (int d = 0; d < count; ++d) result.axes[d].runtime_size = data.axes[first + d].runtime_size;
  return result;
}

Tensor channel_values(const NormalizationProblem& p, DataType type) {
  const int axis = p.channel_axis();
  const Tensor values = with_axes_of(p.dst, axis, 1).retyped(type).laid_out({0});
  return values.with_implied_axes(0, axis).with_implied_axes(axis + 1, p.dst.rank() - axis - 1);
}

Tensor layer_statistics(const Tensor& data, const memory::desc& given) {
  const int last = data.rank() - 1;
  Dims sizes = data.sizes();
  sizes.pop_back();
  Tensor result = given ? given.tensor() : with_axes_of(data, 0, last);
  for (int d = 0; d < std::min(last, result.rank()); ++d) {
    if (result.axes[d].runtime_size) result = result.with_stand_in(d, sizes[d]);
  }
  require(result.sizes() == sizes && result.type == DataType::f32,
          "statistics is {}; for src {} it must be {} f32 values", result, data.sizes(), sizes);
  if (!result.is_plain()) fail(anydnn_unimplemented, "statistics is {}; it must not be blocked", result);
  Order order = data.order();
  std::erase(order, last);
  return (result.any ? result.laid_out(order) : result).with_implied_axes(last, 1);
}

Tensor group_statistics(const Tensor& data, int64_t groups) {
  Tensor result = with_axes_of(data, 0, 2);
  result.axes[1] = {groups, groups};
  return result.laid_out(row_major_order(2));
}

// Adds the arguments that both directions have, once dst is set.
void add_shared_tensors(NormalizationProblem& p, const Request& r, const Tensor& data, const Description& given) {
  const Tensor statistics = r.groups > 0                 ? group_statistics(data, r.groups)
                            : p.has_channel_statistics() ? channel_values(p, DataType::f32)
                                                         : layer_statistics(data, given[ANYDNN_ARG_VARIANCE]);
  const bool is_training = r.prop != prop_kind::forward_inference;
  if (is_training || p.has_global_stats) p.variance = statistics;
  if (!p.is_rms) p.mean = p.variance;
  if (r.has(Flags::use_scale)) p.scale = channel_values(p, r.scale_type);
  if (r.has(Flags::fuse_norm_add_relu)) p.addend = p.dst.laid_out_like(p.dst);
  if (p.has_relu && is_training) p.workspace = full_rank(p, data.retyped(DataType::u8).laid_out_like(data));
}

template <class Concrete>
Concrete make_forward(const Request& r, const Description& given) {
  const Tensor& data = given_tensor(given[ANYDNN_ARG_SRC], "src", false);
  auto p = start<Concrete>(r, data, given.attr);
  p.require_forward();
  p.require_quantization_among({kSrcScales, kDstScales});
  p.src = full_rank(p, data);
  p.dst = full_rank(p, given_like(given[ANYDNN_ARG_DST], "dst", data, "src"));
  add_shared_tensors(p, r, data, given);
  if (r.has(Flags::use_shift)) p.shift = channel_values(p, r.scale_type);
  // As in oneDNN, the scale of src multiplies the result.
  p.epilogue.combine(algorithm::binary_mul, quantization_operand(p.attr, kSrcScales, p.src));
  p.append_attributes();
  return p;
}

template <class Concrete>
Concrete make_backward(const Request& r, const Description& given) {
  const Tensor& data = given_tensor(given[ANYDNN_ARG_SRC], "src", false);
  auto p = start<Concrete>(r, data, given.attr);
  require(r.prop == prop_kind::backward || r.prop == prop_kind::backward_data,
          "prop_kind is {}; it must be backward or backward_data", r.prop);
  p.require_quantization_among({});
  p.flow_backward();
  p.aliases[kArgSaved].key = ANYDNN_ARG_SRC;
  const Tensor gradient = given_like(given[ANYDNN_ARG_DIFF_DST], "diff_dst", data, "src");
  p.input = full_rank(p, data);
  p.src = full_rank(p, gradient);
  p.dst = full_rank(p, given_like(given[ANYDNN_ARG_DIFF_SRC], "diff_src", gradient, "diff_dst"));
  add_shared_tensors(p, r, data, given);
  if (r.prop == prop_kind::backward && r.has(Flags::use_scale)) p.diff_scale = channel_values(p, r.diff_scale_type);
  if (r.prop == prop_kind::backward && r.has(Flags::use_shift)) p.diff_shift = channel_values(p, r.diff_scale_type);
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  return p;
}

template <auto kMake>
std::shared_ptr<PrimitiveDesc> choose_pass(const engine& owner, const Request& r,
                                           std::initializer_list<Description::Entry> tensors,
                                           const primitive_attr& attr, bool allow_empty) {
  return choose_for_any_size(owner, allow_empty, tensors, attr,
                             [r](const Description& given) { return kMake(r, given); });
}

}  // namespace

}  // namespace impl

batch_normalization_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop,
                                                            const memory::desc& src, const memory::desc& dst,
                                                            float epsilon, normalization_flags flags,
                                                            const primitive_attr& attr, bool allow_empty)
    : normalization_desc(impl::choose_pass<impl::make_forward<impl::BatchNormalizationProblem>>(
          owner, {kind::batch_normalization, prop, epsilon, flags}, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}},
          attr, allow_empty)) {}

batch_normalization_backward::primitive_desc::primitive_desc(
    const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
    const memory::desc& src, float epsilon, normalization_flags flags,
    const batch_normalization_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : normalization_desc(impl::choose_pass<impl::make_backward<impl::BatchNormalizationProblem>>(
          owner, {kind::batch_normalization, prop, epsilon, flags},
          {{ANYDNN_ARG_DIFF_SRC, diff_src}, {ANYDNN_ARG_DIFF_DST, diff_dst}, {ANYDNN_ARG_SRC, src}}, attr,
          allow_empty)) {}

group_normalization_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop,
                                                            const memory::desc& src, const memory::desc& dst,
                                                            memory::dim groups, float epsilon,
                                                            normalization_flags flags, const primitive_attr& attr,
                                                            bool allow_empty)
    : normalization_desc(impl::choose_pass<impl::make_forward<impl::GroupNormalizationProblem>>(
          owner,
          {.kind = kind::group_normalization, .prop = prop, .epsilon = epsilon, .flags = flags, .groups = groups},
          {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}}, attr, allow_empty)) {}

group_normalization_backward::primitive_desc::primitive_desc(
    const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
    const memory::desc& src, memory::dim groups, float epsilon, normalization_flags flags,
    const group_normalization_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : normalization_desc(impl::choose_pass<impl::make_backward<impl::GroupNormalizationProblem>>(
          owner,
          {.kind = kind::group_normalization, .prop = prop, .epsilon = epsilon, .flags = flags, .groups = groups},
          {{ANYDNN_ARG_DIFF_SRC, diff_src}, {ANYDNN_ARG_DIFF_DST, diff_dst}, {ANYDNN_ARG_SRC, src}}, attr,
          allow_empty)) {}

layer_normalization_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop,
                                                            const memory::desc& src, const memory::desc& dst,
                                                            const memory::desc& statistics,
                                                            memory::data_type scale_shift_type, float epsilon,
                                                            normalization_flags flags, const primitive_attr& attr,
                                                            bool allow_empty)
    : normalization_desc(impl::choose_pass<impl::make_forward<impl::LayerNormalizationProblem>>(
          owner, {kind::layer_normalization, prop, epsilon, flags, scale_shift_type},
          {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}, {ANYDNN_ARG_VARIANCE, statistics}}, attr, allow_empty)) {}

layer_normalization_backward::primitive_desc::primitive_desc(
    const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
    const memory::desc& src, const memory::desc& statistics, memory::data_type diff_scale_shift_type,
    memory::data_type scale_shift_type, float epsilon, normalization_flags flags,
    const layer_normalization_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : normalization_desc(impl::choose_pass<impl::make_backward<impl::LayerNormalizationProblem>>(
          owner, {kind::layer_normalization, prop, epsilon, flags, scale_shift_type, diff_scale_shift_type},
          {{ANYDNN_ARG_DIFF_SRC, diff_src},
           {ANYDNN_ARG_DIFF_DST, diff_dst},
           {ANYDNN_ARG_SRC, src},
           {ANYDNN_ARG_VARIANCE, statistics}},
          attr, allow_empty)) {}

}  // namespace anydnn
