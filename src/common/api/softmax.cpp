#include "common/problems/softmax.hpp"

#include "anydnn/softmax.hpp"
#include "common/problems/product.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

int checked_axis(const Problem& p, int axis, const char* name) {
  require(family_of(p.alg) == AlgorithmFamily::softmax, "alg is {}; it must be softmax_accurate or softmax_log", p.alg);
  require(axis >= 0 && axis < p.src.rank(), "axis is {}; it must be from 0 to {} for {} {}", axis, p.src.rank() - 1,
          name, p.src.sizes());
  return axis;
}

}  // namespace

}  // namespace impl

softmax_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst, int axis,
                                                const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::SoftmaxProblem>(kind::softmax, prop, alg, attr);
        p.src = impl::given_tensor(src, "src", false);
        p.dst = impl::given_like(dst, "dst", p.src, "src");
        p.axis = impl::checked_axis(p, axis, "src");
        p.require_forward();
        p.require_quantization_among({impl::kSrcScales, impl::kDstScales});
        p.epilogue.combine(algorithm::binary_mul, impl::quantization_operand(p.attr, impl::kSrcScales, p.src));
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        p.epilogue.append_dst_quantization(p.attr, p.dst);
        return p;
      })) {}

softmax_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, const memory::desc& dst, int axis,
                                                 const softmax_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::SoftmaxBackwardProblem>(kind::softmax, prop_kind::backward_data, alg, attr);
        p.flow_backward();
        p.aliases[impl::kArgSaved].key = ANYDNN_ARG_DST;
        p.result = hint ? impl::given_like(dst, "dst", hint.dst_desc().tensor(), "the hint's dst")
                        : impl::given_tensor(dst, "dst", false);
        p.src = impl::given_like(diff_dst, "diff_dst", p.result, "dst");
        p.dst = impl::given_like(diff_src, "diff_src", p.src, "diff_dst");
        p.axis = impl::checked_axis(p, axis, "dst");
        p.require_quantization_among({});
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        return p;
      })) {}

}  // namespace anydnn
