#include "common/problems/pooling.hpp"

#include "anydnn/pooling.hpp"
#include "common/api/runtime_dims.hpp"

namespace anydnn {
namespace impl {
namespace {

struct Image {
  const char* name;
  Tensor& tensor;
};

Window checked_window(const Problem& p, const Image& in, const Image& out) {
  const Parameters& g = p.parameters;
  p.require_quantization_among({});
  require(family_of(p.alg) == AlgorithmFamily::pooling, "alg is {}; it must be a pooling algorithm", p.alg);
  agree_on_stand_ins(in.tensor, out.tensor, g.kernel, g.strides, g.dilations, g.padding_l, g.padding_r);
  const Window window = Window::make({in.name, in.tensor.sizes()}, {out.name, out.tensor.sizes()}, g.kernel, g.strides,
                                     g.dilations, g.padding_l, g.padding_r);
  require(out.tensor.size(1) == in.tensor.size(1), "{} {} must have the channels of {} {}", out.name,
          out.tensor.sizes(), in.name, in.tensor.sizes());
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

PoolingProblem make_forward(prop_kind prop, algorithm alg, const Parameters& geometry, const Description& given) {
  auto p = start_problem<PoolingProblem>(primitive::kind::pooling, prop, alg, given.attr);
  p.parameters = geometry;
  p.require_forward();
  Tensor src = given_tensor(given[ANYDNN_ARG_SRC], "src", false);
  Tensor dst = given_tensor(given[ANYDNN_ARG_DST], "dst", true);
  p.window = checked_window(p, {"src", src}, {"dst", dst});
  p.src = as_ncdhw(src);
  p.dst = as_ncdhw(dst);
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  return p;
}

PoolingBackwardProblem make_backward(algorithm alg, const Parameters& geometry, const Description& given) {
  auto p = start_problem<PoolingBackwardProblem>(primitive::kind::pooling, prop_kind::backward_data, alg, given.attr);
  p.parameters = geometry;
  p.flow_backward();
  Tensor diff_src = given_tensor(given[ANYDNN_ARG_DIFF_SRC], "diff_src", true);
  Tensor diff_dst = given_tensor(given[ANYDNN_ARG_DIFF_DST], "diff_dst", true);
  p.window = checked_window(p, {"diff_src", diff_src}, {"diff_dst", diff_dst});

  // The workspace is laid out like the forward pass's dst.
  const memory::desc& forward = given[kHintDst] ? given[kHintDst] : given[ANYDNN_ARG_WORKSPACE];
  const Tensor outputs = forward        ? forward.tensor()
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
    : anydnn::primitive_desc(impl::guarded([&] {
        const impl::Parameters geometry{strides, dilation, padding_l, padding_r, kernel};
        return impl::choose_for_any_size(
            owner, allow_empty, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}}, attr,
            [=](const impl::Description& given) { return impl::make_forward(prop, alg, geometry, given); });
      })) {}

pooling_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, const memory::dims& strides,
                                                 const memory::dims& kernel, const memory::dims& dilation,
                                                 const memory::dims& padding_l, const memory::dims& padding_r,
                                                 const pooling_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::guarded([&] {
        const impl::Parameters geometry{strides, dilation, padding_l, padding_r, kernel};
        return impl::choose_for_any_size(
            owner, allow_empty,
            {{ANYDNN_ARG_DIFF_SRC, diff_src}, {ANYDNN_ARG_DIFF_DST, diff_dst}, {impl::kHintDst, impl::dst_of(hint)}},
            attr, [=](const impl::Description& given) { return impl::make_backward(alg, geometry, given); });
      })) {}

}  // namespace anydnn
