// The primitive descriptors of convolution and deconvolution.
#include "anydnn/convolution.hpp"
#include "anydnn/deconvolution.hpp"
#include "common/problems/conv_passes.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

struct Geometry {
  const Dims &strides, &dilates, &padding_l, &padding_r;
};

Layer windowed(Layer layer, const Geometry& g) {
  const bool transposed = layer.is_transposed();
  require(family_of(layer.alg) == (transposed ? AlgorithmFamily::deconvolution : AlgorithmFamily::convolution),
          "alg is {}; it must be {}", layer.alg,
          transposed ? "deconvolution_direct or deconvolution_winograd"
                     : "convolution_direct, convolution_winograd or convolution_auto");
  const LayerNames& names = layer.names;
  const int spatial = layer.src.rank() - 2;
  const Dims sizes = layer.weights.sizes();
  require(spatial > 0, "{} {} has no spatial dimension; it must have 1, 2 or 3", names.src, layer.src.sizes());
  require(layer.weights.rank() == spatial + 2 || layer.weights.rank() == spatial + 3,
          "{} {} must have the rank of {} {}, or one more for groups", names.weights, sizes, names.src,
          layer.src.sizes());
  Window::Side in{names.src, layer.src.sizes()};
  Window::Side out{names.dst, layer.dst.sizes()};
  if (transposed) std::swap(in, out);
  layer.window =
      Window::make(in, out, Dims(sizes.end() - spatial, sizes.end()), g.strides, g.dilates, g.padding_l, g.padding_r);
  layer.complete();
  return layer;
}

}  // namespace
}  // namespace impl

convolution_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                    const memory::desc& src, const memory::desc& weights,
                                                    const memory::desc& bias, const memory::desc& dst,
                                                    const memory::dims& strides, const memory::dims& dilates,
                                                    const memory::dims& padding_l, const memory::dims& padding_r,
                                                    const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::windowed({kind::convolution, alg, impl::kForwardNames, src, weights, dst},
                              {strides, dilates, padding_l, padding_r})
            .forward(prop, bias.tensor(), attr);
      })) {}

convolution_backward_data::primitive_desc::primitive_desc(const engine& owner, algorithm alg,
                                                          const memory::desc& diff_src, const memory::desc& weights,
                                                          const memory::desc& diff_dst, const memory::dims& strides,
                                                          const memory::dims& dilates, const memory::dims& padding_l,
                                                          const memory::dims& padding_r,
                                                          const convolution_forward::primitive_desc& /*hint*/,
                                                          const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::windowed({kind::convolution, alg, impl::kBackwardDataNames, diff_src, weights, diff_dst},
                              {strides, dilates, padding_l, padding_r})
            .backward_data(attr);
      })) {}

convolution_backward_weights::primitive_desc::primitive_desc(
    const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
    const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
    const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
    const convolution_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::windowed({kind::convolution, alg, impl::kBackwardWeightsNames, src, diff_weights, diff_dst},
                              {strides, dilates, padding_l, padding_r})
            .backward_weights(diff_bias.tensor(), attr);
      })) {}

deconvolution_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                      const memory::desc& src, const memory::desc& weights,
                                                      const memory::desc& bias, const memory::desc& dst,
                                                      const memory::dims& strides, const memory::dims& dilates,
                                                      const memory::dims& padding_l, const memory::dims& padding_r,
                                                      const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::windowed({kind::deconvolution, alg, impl::kForwardNames, src, weights, dst},
                              {strides, dilates, padding_l, padding_r})
            .forward(prop, bias.tensor(), attr);
      })) {}

deconvolution_backward_data::primitive_desc::primitive_desc(const engine& owner, algorithm alg,
                                                            const memory::desc& diff_src, const memory::desc& weights,
                                                            const memory::desc& diff_dst, const memory::dims& strides,
                                                            const memory::dims& dilates, const memory::dims& padding_l,
                                                            const memory::dims& padding_r,
                                                            const deconvolution_forward::primitive_desc& /*hint*/,
                                                            const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::windowed({kind::deconvolution, alg, impl::kBackwardDataNames, diff_src, weights, diff_dst},
                              {strides, dilates, padding_l, padding_r})
            .backward_data(attr);
      })) {}

deconvolution_backward_weights::primitive_desc::primitive_desc(
    const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
    const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
    const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
    const deconvolution_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::windowed({kind::deconvolution, alg, impl::kBackwardWeightsNames, src, diff_weights, diff_dst},
                              {strides, dilates, padding_l, padding_r})
            .backward_weights(diff_bias.tensor(), attr);
      })) {}

}  // namespace anydnn
