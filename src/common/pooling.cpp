#include "common/pooling.hpp"

#include "anydnn/pooling.hpp"
#include "common/choice.hpp"

namespace anydnn {
namespace impl {

Tensor PoolingProblem::workspace() const {
  if (alg != algorithm::pooling_max || prop != prop_kind::forward_training) return {};
  const Tensor taps = dst.retyped(window.taps() <= 256 ? DataType::u8 : DataType::s32);
  return dst.any ? taps : taps.laid_out_like(dst);
}

std::vector<Argument> PoolingProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src},
                               {.id = ANYDNN_ARG_DST, .tensor = dst, .written = true, .read = false}};
  if (const Tensor taps = workspace()) {
    result.push_back({.id = ANYDNN_ARG_WORKSPACE, .tensor = taps, .written = true, .read = false});
  }
  return result;
}

}  // namespace impl

pooling_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst,
                                                const memory::dims& strides, const memory::dims& kernel,
                                                const memory::dims& dilation, const memory::dims& padding_l,
                                                const memory::dims& padding_r, const primitive_attr& attr,
                                                bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        using impl::require;
        impl::PoolingProblem p;
        p.kind = primitive::kind::pooling;
        p.prop = prop;
        p.alg = alg;
        p.attr = impl::unwrap(attr, "primitive_attr");
        p.require_forward();
        p.require_quantization_among({});
        require(alg >= algorithm::pooling_max && alg <= algorithm::pooling_avg_exclude_padding,
                "alg is {}; it must be a pooling algorithm", alg);
        const impl::Tensor& from = impl::given_tensor(src, "src", false);
        const impl::Tensor& to = impl::given_tensor(dst, "dst", true);
        p.window = impl::Window::make(from, to, kernel, strides, dilation, padding_l, padding_r);
        require(to.size(1) == from.size(1), "dst {} must have the channels of src {}", to.sizes(), from.sizes());
        for (size_t i = 0; i < kernel.size() && alg == algorithm::pooling_avg_exclude_padding; ++i) {
          const impl::WindowAxis& axis = p.window.axes[3 - kernel.size() + i];
          require(axis.pad < axis.extent() && padding_r[i] < axis.extent() && axis.step <= axis.in,
                  "{} needs an input in every window: on spatial axis {} the padding must be below the window's {}, "
                  "and the dilation below the input's {}",
                  alg, i, axis.extent(), axis.in);
        }
        p.src = impl::as_ncdhw(from);
        p.dst = impl::as_ncdhw(to);
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        return p;
      })) {}

}  // namespace anydnn
