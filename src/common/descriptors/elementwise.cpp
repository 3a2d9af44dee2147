#include "common/problems/elementwise.hpp"

#include "anydnn/elementwise.hpp"
#include "anydnn/prelu.hpp"
#include "common/api/runtime_dims.hpp"
#include "common/dispatch/input_conversions.hpp"
#include "common/problems/composite.hpp"

namespace anydnn {
namespace impl {
namespace {

constexpr int kScales = ANYDNN_ARG_ATTR_SCALES;
constexpr int kZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS;

ElementwiseProblem start(primitive::kind kind, const Description& given) {
  auto p = start_problem<ElementwiseProblem>(kind, prop_kind::undef, algorithm::undef, given.attr);
  p.src = given_tensor(given[ANYDNN_ARG_SRC], "src", false);
  p.dst = given_tensor(given[ANYDNN_ARG_DST], "dst", kind != primitive::kind::reorder);
  require(kind == primitive::kind::binary || p.src.sizes() == p.dst.sizes(), "dst {} must have the sizes of src {}",
          p.dst.sizes(), p.src.sizes());
  return p;
}

ElementwiseProblem make_eltwise(prop_kind prop, algorithm alg, float alpha, float beta, const Description& given) {
  ElementwiseProblem p = start(primitive::kind::eltwise, given);
  p.prop = prop;
  p.alg = alg;
  p.parameters = {.alpha = alpha, .beta = beta};
  p.require_forward();
  p.require_quantization_among({});
  p.epilogue.steps.push_back({.alg = forward_eltwise(alg, alpha, beta), .alpha = alpha, .beta = beta});
  p.append_attributes();
  return p;
}

// `data` is the forward pass's src or dst, as the algorithm says.
ElementwiseProblem make_eltwise_backward(algorithm alg, float alpha, float beta, const Description& given) {
  auto p = start_problem<ElementwiseProblem>(primitive::kind::eltwise, prop_kind::backward_data, alg, given.attr);
  const int saved_key = forward_eltwise(alg, alpha, beta) != alg ? ANYDNN_ARG_DST : ANYDNN_ARG_SRC;
  p.parameters = {.alpha = alpha, .beta = beta};
  p.flow_backward();
  p.aliases[kArgSaved].key = saved_key;
  const Tensor& saved = given_tensor(given[saved_key], "data", false);
  p.src = given_like(given[ANYDNN_ARG_DIFF_DST], "diff_dst", saved, "data");
  p.dst = given_like(given[ANYDNN_ARG_DIFF_SRC], "diff_src", p.src, "diff_dst");
  p.require_quantization_among({});
  p.epilogue.steps.push_back({Step::Kind::derivative, alg, alpha, beta, {kArgSaved, saved}});
  p.append_attributes();
  return p;
}

ElementwiseProblem make_binary(algorithm alg, const Description& given) {
  ElementwiseProblem p = start(primitive::kind::binary, given);
  p.alg = alg;
  require(family_of(alg) == AlgorithmFamily::binary, "alg is {}; it must be a binary algorithm", alg);
  broadcast_operand(ANYDNN_ARG_SRC_0, p.src, p.dst, "src0");
  Step step{.kind = Step::Kind::binary, .alg = alg};
  step.operand =
      broadcast_operand(ANYDNN_ARG_SRC_1, given_tensor(given[ANYDNN_ARG_SRC_1], "src1", true), p.dst, "src1");
  if (alg == algorithm::binary_select) {
    p.require_quantization_among({kScales | ANYDNN_ARG_SRC_0, kScales | ANYDNN_ARG_DST});
    step.kind = Step::Kind::select;
    step.second =
        broadcast_operand(ANYDNN_ARG_SRC_2, given_tensor(given[ANYDNN_ARG_SRC_2], "src2", true), p.dst, "src2");
  } else {
    p.require_quantization_among({kScales | ANYDNN_ARG_SRC_0, kScales | ANYDNN_ARG_SRC_1, kScales | ANYDNN_ARG_DST});
    step.second = quantization_operand(p.attr, kScales | ANYDNN_ARG_SRC_1, step.operand.tensor);
  }
  for (int d = 0; d < p.dst.rank(); ++d) {
    require(p.dst.size(d) == p.src.size(d) || p.dst.size(d) == step.operand.tensor.size(d),
            "dst {} is larger than both src0 {} and src1 {} in dimension {}", p.dst.sizes(), p.src.sizes(),
            step.operand.tensor.sizes(), d);
  }
  p.epilogue.combine(algorithm::binary_mul, quantization_operand(p.attr, kScales | ANYDNN_ARG_SRC_0, p.src));
  p.epilogue.steps.push_back(step);
  p.append_attributes();
  return p;
}

ElementwiseProblem make_prelu(prop_kind prop, const Description& given) {
  ElementwiseProblem p = start(primitive::kind::prelu, given);
  p.prop = prop;
  p.require_forward();
  p.require_quantization_among({kScales | ANYDNN_ARG_DST});
  const Tensor& weights = given_tensor(given[ANYDNN_ARG_WEIGHTS], "weights", true);
  p.epilogue.steps.push_back(
      {.kind = Step::Kind::prelu, .operand = broadcast_operand(ANYDNN_ARG_WEIGHTS, weights, p.dst, "weights")});
  p.append_attributes();
  return p;
}

PreluBackwardProblem make_prelu_backward(const Description& given) {
  auto p =
      start_problem<PreluBackwardProblem>(primitive::kind::prelu, prop_kind::backward, algorithm::undef, given.attr);
  p.flow_backward();
  p.aliases[kArgSaved].key = ANYDNN_ARG_SRC;
  const Tensor& input = given_tensor(given[ANYDNN_ARG_SRC], "src", false);
  p.src = given_like(given[ANYDNN_ARG_DIFF_DST], "diff_dst", input, "src");
  p.dst = given_like(given[ANYDNN_ARG_DIFF_SRC], "diff_src", p.src, "diff_dst");
  p.epilogue.steps.push_back(
      {.kind = Step::Kind::prelu_derivative,
       .operand = broadcast_operand(ANYDNN_ARG_WEIGHTS, given_tensor(given[ANYDNN_ARG_WEIGHTS], "weights", true), p.dst,
                                    "weights"),
       .second = {kArgSaved, input}});
  p.require_quantization_among({});
  p.append_attributes();
  p.settle_layouts();
  p.diff_weights =
      given_like(given[ANYDNN_ARG_DIFF_WEIGHTS], "diff_weights", p.epilogue.steps[0].operand.tensor, "weights");
  return p;
}

ElementwiseProblem make_reorder(const Description& given) {
  ElementwiseProblem p = start(primitive::kind::reorder, given);
  p.require_quantization_among(
      {kScales | ANYDNN_ARG_SRC, kScales | ANYDNN_ARG_DST, kZeroPoints | ANYDNN_ARG_SRC, kZeroPoints | ANYDNN_ARG_DST});
  p.epilogue.combine(algorithm::binary_sub, quantization_operand(p.attr, kZeroPoints | ANYDNN_ARG_SRC, p.src));
  p.epilogue.combine(algorithm::binary_mul, quantization_operand(p.attr, kScales | ANYDNN_ARG_SRC, p.src));
  p.append_attributes();
  expand_groups_first(p, ANYDNN_ARG_SRC, p.src);
  expand_groups_first(p, ANYDNN_ARG_DST, p.dst);
  return p;
}

}  // namespace

}  // namespace impl

eltwise_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst, float alpha,
                                                float beta, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}}, attr,
          [=](const impl::Description& given) { return impl::make_eltwise(prop, alg, alpha, beta, given); })) {}

eltwise_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, const memory::desc& data, float alpha,
                                                 float beta, const eltwise_forward::primitive_desc& /*hint*/,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty,
          {{ANYDNN_ARG_DIFF_SRC, diff_src},
           {ANYDNN_ARG_DIFF_DST, diff_dst},
           {ANYDNN_ARG_SRC, data},
           {ANYDNN_ARG_DST, data}},
          attr, [=](const impl::Description& given) { return impl::make_eltwise_backward(alg, alpha, beta, given); })) {
}

binary::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& src0,
                                       const memory::desc& src1, const memory::desc& src2, const memory::desc& dst,
                                       const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty,
          {{ANYDNN_ARG_SRC_0, src0}, {ANYDNN_ARG_SRC_1, src1}, {ANYDNN_ARG_SRC_2, src2}, {ANYDNN_ARG_DST, dst}}, attr,
          [=](const impl::Description& given) { return impl::make_binary(alg, given); })) {}

prelu_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src,
                                              const memory::desc& weights, const memory::desc& dst,
                                              const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_DST, dst}}, attr,
          [=](const impl::Description& given) { return impl::make_prelu(prop, given); })) {}

prelu_backward::primitive_desc::primitive_desc(const engine& owner, const memory::desc& src,
                                               const memory::desc& weights, const memory::desc& diff_src,
                                               const memory::desc& diff_weights, const memory::desc& diff_dst,
                                               const prelu_forward::primitive_desc& /*hint*/,
                                               const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(owner, allow_empty,
                                                       {{ANYDNN_ARG_SRC, src},
                                                        {ANYDNN_ARG_WEIGHTS, weights},
                                                        {ANYDNN_ARG_DIFF_SRC, diff_src},
                                                        {ANYDNN_ARG_DIFF_WEIGHTS, diff_weights},
                                                        {ANYDNN_ARG_DIFF_DST, diff_dst}},
                                                       attr, impl::make_prelu_backward)) {}

reorder::primitive_desc::primitive_desc(const engine& src_engine, const memory::desc& src, const engine& dst_engine,
                                        const memory::desc& dst, const primitive_attr& attr, bool allow_empty) {
  const bool on_src = dst_engine && dst_engine.get_backend() == "cpu";
  const auto validate = [src_engine](const impl::Description& given) {
    impl::unwrap(src_engine, "src engine");
    return impl::make_reorder(given);
  };
  anydnn::primitive_desc::operator=(anydnn::primitive_desc(impl::choose_for_any_size(
      on_src ? src_engine : dst_engine, allow_empty, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}}, attr, validate)));
  if (*this) object()->guest = {on_src ? ANYDNN_ARG_DST : ANYDNN_ARG_SRC, (on_src ? dst_engine : src_engine).object()};
}

}  // namespace anydnn
