#include "common/softmax.hpp"

#include "anydnn/softmax.hpp"
#include "common/choice.hpp"

namespace anydnn {

std::vector<impl::Argument> impl::SoftmaxProblem::main_arguments() const {
  return {{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true},
          {.id = ANYDNN_ARG_DST, .tensor = dst, .written = true, .read = false}};
}

softmax_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst, int axis,
                                                const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        using impl::require;
        constexpr int kSrcScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC;
        impl::SoftmaxProblem p;
        p.kind = primitive::kind::softmax;
        p.prop = prop;
        p.alg = alg;
        p.axis = axis;
        p.attr = impl::unwrap(attr, "primitive_attr");
        p.src = impl::given_tensor(src, "src", false);
        p.dst = impl::given_tensor(dst, "dst", true);
        p.require_forward();
        p.require_quantization_among({kSrcScales, ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_DST});
        require(alg == algorithm::softmax_accurate || alg == algorithm::softmax_log,
                "alg is {}; it must be softmax_accurate or softmax_log", alg);
        require(p.dst.sizes() == p.src.sizes(), "dst {} must have the sizes of src {}", p.dst.sizes(), p.src.sizes());
        require(axis >= 0 && axis < p.src.rank(), "axis is {}; it must be from 0 to {} for src {}", axis,
                p.src.rank() - 1, p.src.sizes());
        p.epilogue.combine(algorithm::binary_mul, impl::quantization_operand(p.attr, kSrcScales, p.src));
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        p.epilogue.append_dst_quantization(p.attr, p.dst);
        return p;
      })) {}

}  // namespace anydnn
