#include "common/problems/softmax.hpp"

#include "anydnn/softmax.hpp"
#include "common/api/runtime_dims.hpp"
#include "common/problems/product.hpp"

namespace anydnn {
namespace impl {
namespace {

SoftmaxProblem make_forward(prop_kind prop, algorithm alg, int axis, const Description& given) {
  auto p = start_problem<SoftmaxProblem>(primitive::kind::softmax, prop, alg, given.attr);
  p.src = given_tensor(given[ANYDNN_ARG_SRC], "src", false);
  p.dst = given_like(given[ANYDNN_ARG_DST], "dst", p.src, "src");
  p.require_family(AlgorithmFamily::softmax);
  p.parameters.axis = p.axis = given_axis(axis, p.src, "src");
  p.require_forward();
  p.require_quantization_among({kSrcScales, kDstScales});
  p.epilogue.combine(algorithm::binary_mul, quantization_operand(p.attr, kSrcScales, p.src));
  p.append_attributes();
  return p;
}

SoftmaxBackwardProblem make_backward(algorithm alg, int axis, const Description& given) {
  auto p = start_problem<SoftmaxBackwardProblem>(primitive::kind::softmax, prop_kind::backward_data, alg, given.attr);
  p.flow_backward();
  p.aliases[kArgSaved].key = ANYDNN_ARG_DST;
  p.result = given_beside_hint(given[ANYDNN_ARG_DST], "dst", given[kHintDst]);
  p.src = given_like(given[ANYDNN_ARG_DIFF_DST], "diff_dst", p.result, "dst");
  p.dst = given_like(given[ANYDNN_ARG_DIFF_SRC], "diff_src", p.src, "diff_dst");
  p.require_family(AlgorithmFamily::softmax);
  p.parameters.axis = p.axis = given_axis(axis, p.src, "dst");
  p.require_quantization_among({});
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  return p;
}

}  // namespace
}  // namespace impl

softmax_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst, int axis,
                                                const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}}, attr,
          [=](const impl::Description& given) { return impl::make_forward(prop, alg, axis, given); })) {}

softmax_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, const memory::desc& dst, int axis,
                                                 const softmax_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty,
          {{ANYDNN_ARG_DIFF_SRC, diff_src},
           {ANYDNN_ARG_DIFF_DST, diff_dst},
           {ANYDNN_ARG_DST, dst},
           {impl::kHintDst, impl::dst_of(hint)}},
          attr, [=](const impl::Description& given) { return impl::make_backward(alg, axis, given); })) {}

}  // namespace anydnn
