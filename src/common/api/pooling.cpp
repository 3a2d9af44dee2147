#include "common/problems/pooling.hpp"

#include "anydnn/pooling.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

struct Geometry {
  const Dims &strides, &kernel, &dilation, &padding_l, &padding_r;
};

Window checked_window(const Problem& p, const Window::Side& in, const Window::Side& out, const Geometry& g) {
  p.require_quantization_among({});
  require(family_of(p.alg) == AlgorithmFamily::pooling, "alg is {}; it must be a pooling algorithm", p.alg);
  const Window window = Window::make(in, out, g.kernel, g.strides, g.dilation, g.padding_l, g.padding_r);
  require(out.sizes[1] == in.sizes[1], "{} {} must have the channels of {} {}", out.name, out.sizes, in.name, in.sizes);
  for (size_t i = 0; i < g.kernel.size() && p.alg == algorithm::pooling_avg_exclude_padding; ++i) {
    const WindowAxis& axis = window.axes[3 - g.kernel.size() + i];
    if (axis.out == 0) continue;
    require(axis.pad < axis.extent() && g.padding_r[i] < axis.extent() && axis.step <= axis.in,
            "{} needs an input in every window: on spatial axis {} the padding must be below the window's {}, "
            "and the dilation below the input's {}",
            p.alg, i, axis.extent(), axis.in);
  }
  return window;
}

PoolingBackwardProblem make_backward(PoolingBackwardProblem p, Tensor diff_src, Tensor diff_dst, const Geometry& g,
                                     const primitive_desc& hint) {
  p.flow_backward();
  p.window = checked_window(p, {"diff_src", diff_src.sizes()}, {"diff_dst", diff_dst.sizes()}, g);
  const Tensor outputs = hint           ? hint.dst_desc().tensor()
                         : diff_dst.any ? diff_dst.laid_out(channels_last_order(diff_dst.rank()))
                                        : diff_dst;
  require(outputs.sizes() == diff_dst.sizes(), "diff_dst {} must have the sizes of the hint's dst {}", diff_dst.sizes(),
          outputs.sizes());
  if (diff_dst.any) diff_dst = diff_dst.laid_out_like(outputs);
  if (diff_src.any) diff_src = diff_src.laid_out_like(diff_dst);
  p.src = as_ncdhw(diff_dst);
  p.dst = as_ncdhw(diff_src);
  if (p.alg == algorithm::pooling_max) p.workspace = workspace_like(as_ncdhw(outputs), p.window);
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  return p;
}

}  // namespace

}  // namespace impl

pooling_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst,
                                                const memory::dims& strides, const memory::dims& kernel,
                                                const memory::dims& dilation, const memory::dims& padding_l,
                                                const memory::dims& padding_r, const primitive_attr& attr,
                                                bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::PoolingProblem>(kind::pooling, prop, alg, attr);
        p.require_forward();
        const impl::Tensor& from = impl::given_tensor(src, "src", false);
        const impl::Tensor& to = impl::given_tensor(dst, "dst", true);
        p.window = impl::checked_window(p, {"src", from.sizes()}, {"dst", to.sizes()},
                                        {strides, kernel, dilation, padding_l, padding_r});
        p.src = impl::as_ncdhw(from);
        p.dst = impl::as_ncdhw(to);
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        return p;
      })) {}

pooling_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, const memory::dims& strides,
                                                 const memory::dims& kernel, const memory::dims& dilation,
                                                 const memory::dims& padding_l, const memory::dims& padding_r,
                                                 const pooling_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::make_backward(
            impl::start_problem<impl::PoolingBackwardProblem>(kind::pooling, prop_kind::backward_data, alg, attr),
            impl::given_tensor(diff_src, "diff_src", true), impl::given_tensor(diff_dst, "diff_dst", true),
            {strides, kernel, dilation, padding_l, padding_r}, hint);
      })) {}

}  // namespace anydnn
