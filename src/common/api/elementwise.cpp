#include "common/problems/elementwise.hpp"

#include "anydnn/elementwise.hpp"
#include "common/api/runtime_dims.hpp"
#include "common/dispatch/input_conversions.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

constexpr int kScales = ANYDNN_ARG_ATTR_SCALES;
constexpr int kZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS;

ElementwiseProblem start(primitive::kind kind, const memory::desc& src, const memory::desc& dst,
                         const primitive_attr& attr) {
  auto p = start_problem<ElementwiseProblem>(kind, prop_kind::undef, algorithm::undef, attr);
  const bool is_reorder = kind == primitive::kind::reorder;
  p.src = given_tensor(src, "src", false, is_reorder);
  p.dst = given_tensor(dst, "dst", !is_reorder, is_reorder);
  require(kind == primitive::kind::binary || p.src.sizes() == p.dst.sizes(), "dst {} must have the sizes of src {}",
          p.dst.sizes(), p.src.sizes());
  return p;
}

void finish(ElementwiseProblem& p) {
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  p.epilogue.append_dst_quantization(p.attr, p.dst);
}

ElementwiseProblem make_binary(algorithm alg, const memory::desc& src0, const memory::desc& src1,
                               const memory::desc& src2, const memory::desc& dst, const primitive_attr& attr) {
  ElementwiseProblem p = start(primitive::kind::binary, src0, dst, attr);
  p.alg = alg;
  require(family_of(alg) == AlgorithmFamily::binary, "alg is {}; it must be a binary algorithm", alg);
  broadcast_operand(ANYDNN_ARG_SRC_0, p.src, p.dst, "src0");
  Step step{.kind = Step::Kind::binary, .alg = alg};
  step.operand = broadcast_operand(ANYDNN_ARG_SRC_1, given_tensor(src1, "src1", true), p.dst, "src1");
  if (alg == algorithm::binary_select) {
    p.require_quantization_among({kScales | ANYDNN_ARG_SRC_0, kScales | ANYDNN_ARG_DST});
    step.kind = Step::Kind::select;
    step.second = broadcast_operand(ANYDNN_ARG_SRC_2, given_tensor(src2, "src2", true), p.dst, "src2");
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
  finish(p);
  return p;
}

ElementwiseProblem make_reorder(const memory::desc& src, const memory::desc& dst, const primitive_attr& attr) {
  ElementwiseProblem p = start(primitive::kind::reorder, src, dst, attr);
  p.with_dims = [](KnownDims& known) -> primitive_desc {
    return reorder::primitive_desc(known.engine_of(ANYDNN_ARG_SRC), known.descs[ANYDNN_ARG_SRC],
                                   known.engine_of(ANYDNN_ARG_DST), known.descs[ANYDNN_ARG_DST], known.attr);
  };
  p.require_quantization_among(
      {kScales | ANYDNN_ARG_SRC, kScales | ANYDNN_ARG_DST, kZeroPoints | ANYDNN_ARG_SRC, kZeroPoints | ANYDNN_ARG_DST});
  p.epilogue.combine(algorithm::binary_sub, quantization_operand(p.attr, kZeroPoints | ANYDNN_ARG_SRC, p.src));
  p.epilogue.combine(algorithm::binary_mul, quantization_operand(p.attr, kScales | ANYDNN_ARG_SRC, p.src));
  finish(p);
  expand_groups_first(p, ANYDNN_ARG_SRC, p.src);
  expand_groups_first(p, ANYDNN_ARG_DST, p.dst);
  return p;
}

}  // namespace

}  // namespace impl

eltwise_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst, float alpha,
                                                float beta, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        impl::ElementwiseProblem p = impl::start(primitive::kind::eltwise, src, dst, attr);
        p.prop = prop;
        p.alg = alg;
        p.require_forward();
        p.require_quantization_among({});
        p.epilogue.steps.push_back({.alg = impl::forward_eltwise(alg, alpha, beta), .alpha = alpha, .beta = beta});
        impl::finish(p);
        return p;
      })) {}

eltwise_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, const memory::desc& data, float alpha,
                                                 float beta, const eltwise_forward::primitive_desc& /*hint*/,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::ElementwiseProblem>(kind::eltwise, prop_kind::backward_data, alg, attr);
        const bool uses_dst = impl::forward_eltwise(alg, alpha, beta) != alg;
        p.flow_backward();
        p.aliases[impl::kArgSaved].key = uses_dst ? ANYDNN_ARG_DST : ANYDNN_ARG_SRC;
        const impl::Tensor& saved = impl::given_tensor(data, "data", false);
        p.src = impl::given_like(diff_dst, "diff_dst", saved, "data");
        p.dst = impl::given_like(diff_src, "diff_src", p.src, "diff_dst");
        p.require_quantization_among({});
        p.epilogue.steps.push_back({impl::Step::Kind::derivative, alg, alpha, beta, {impl::kArgSaved, saved}});
        impl::finish(p);
        return p;
      })) {}

binary::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& src0,
                                       const memory::desc& src1, const memory::desc& src2, const memory::desc& dst,
                                       const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(
          impl::choose(owner, allow_empty, [&] { return impl::make_binary(alg, src0, src1, src2, dst, attr); })) {}

reorder::primitive_desc::primitive_desc(const engine& src_engine, const memory::desc& src, const engine& dst_engine,
                                        const memory::desc& dst, const primitive_attr& attr, bool allow_empty) {
  const bool on_src = dst_engine && dst_engine.get_backend() == "cpu";
  anydnn::primitive_desc::operator=(
      anydnn::primitive_desc(impl::choose(on_src ? src_engine : dst_engine, allow_empty, [&] {
        impl::unwrap(src_engine, "src engine");
        return impl::make_reorder(src, dst, attr);
      })));
  if (*this) object()->guest = {on_src ? ANYDNN_ARG_DST : ANYDNN_ARG_SRC, (on_src ? dst_engine : src_engine).object()};
}

}  // namespace anydnn
