// The primitive descriptors of convolution and deconvolution.
#include "anydnn/convolution.hpp"
#include "anydnn/deconvolution.hpp"
#include "common/api/runtime_dims.hpp"
#include "common/descriptors/conv_passes.hpp"

namespace anydnn {
namespace impl {
namespace {

Layer windowed(Layer layer, const Parameters& g) {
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
  // Only the batch and the image may have run-time sizes.
  refuse_runtime_dims(layer.weights, names.weights);
  if (layer.src.axes[1].runtime_size) refuse_runtime_dims(layer.src, names.src);
  if (layer.dst.rank() > 1 && layer.dst.axes[1].runtime_size) refuse_runtime_dims(layer.dst, names.dst);

  const Dims kernel(sizes.end() - spatial, sizes.end());
  agree_on_stand_ins(transposed ? layer.dst : layer.src, transposed ? layer.src : layer.dst, kernel, g.strides,
                     g.dilations, g.padding_l, g.padding_r);
  Window::Side in{names.src, layer.src.sizes()};
  Window::Side out{names.dst, layer.dst.sizes()};
  if (transposed) std::swap(in, out);
  layer.window = Window::make(in, out, kernel, g.strides, g.dilations, g.padding_l, g.padding_r);
  layer.complete();
  return layer;
}

// A Pass knows the names and keys of its tensors, and makes its problem of a layer.
struct Pass {
  LayerNames names;
  int src, weights, bias, dst;
  std::shared_ptr<Problem> (*make)(const Layer&, prop_kind, const Tensor& bias, const primitive_attr&);
};

constexpr Pass kForward{kForwardNames,
                        ANYDNN_ARG_SRC,
                        ANYDNN_ARG_WEIGHTS,
                        ANYDNN_ARG_BIAS,
                        ANYDNN_ARG_DST,
                        [](const Layer& layer, prop_kind prop, const Tensor& bias, const primitive_attr& attr) {
                          return layer.forward(prop, bias, attr);
                        }};
constexpr Pass kBackwardData{
    kBackwardDataNames,
    ANYDNN_ARG_DIFF_SRC,
    ANYDNN_ARG_WEIGHTS,
    ANYDNN_ARG_BIAS,
    ANYDNN_ARG_DIFF_DST,
    [](const Layer& layer, prop_kind, const Tensor&, const primitive_attr& attr) { return layer.backward_data(attr); }};
constexpr Pass kBackwardWeights{kBackwardWeightsNames,
                                ANYDNN_ARG_SRC,
                                ANYDNN_ARG_DIFF_WEIGHTS,
                                ANYDNN_ARG_DIFF_BIAS,
                                ANYDNN_ARG_DIFF_DST,
                                [](const Layer& layer, prop_kind, const Tensor& diff_bias, const primitive_attr& attr) {
                                  return layer.backward_weights(diff_bias, attr);
                                }};

// These are the arguments that all six constructors have.
struct Request {
  primitive::kind kind;
  prop_kind prop;
  algorithm alg;
  const memory::desc &src, &weights, &bias, &dst;
  const Dims &strides, &dilates, &padding_l, &padding_r;
};

std::shared_ptr<PrimitiveDesc> choose_pass(const engine& owner, const Pass& pass, const Request& r,
                                           const primitive_attr& attr, bool allow_empty) {
  return guarded([&] {
    const Parameters geometry{r.strides, r.dilates, r.padding_l, r.padding_r};
    auto validate = [pass, geometry, kind = r.kind, prop = r.prop, alg = r.alg](const Description& given) {
      const Layer layer =
          windowed({kind, alg, pass.names, given[pass.src], given[pass.weights], given[pass.dst]}, geometry);
      std::shared_ptr<Problem> problem = pass.make(layer, prop, given[pass.bias].tensor(), given.attr);
      problem->parameters = geometry;
      return problem;
    };
    return choose_for_any_size(owner, allow_empty,
                               {{pass.src, r.src}, {pass.weights, r.weights}, {pass.bias, r.bias}, {pass.dst, r.dst}},
                               attr, std::move(validate));
  });
}

}  // namespace
}  // namespace impl

convolution_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                    const memory::desc& src, const memory::desc& weights,
                                                    const memory::desc& bias, const memory::desc& dst,
                                                    const memory::dims& strides, const memory::dims& dilates,
                                                    const memory::dims& padding_l, const memory::dims& padding_r,
                                                    const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_pass(
          owner, impl::kForward,
          {kind::convolution, prop, alg, src, weights, bias, dst, strides, dilates, padding_l, padding_r}, attr,
          allow_empty)) {}

convolution_backward_data::primitive_desc::primitive_desc(const engine& owner, algorithm alg,
                                                          const memory::desc& diff_src, const memory::desc& weights,
                                                          const memory::desc& diff_dst, const memory::dims& strides,
                                                          const memory::dims& dilates, const memory::dims& padding_l,
                                                          const memory::dims& padding_r,
                                                          const convolution_forward::primitive_desc& /*hint*/,
                                                          const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_pass(
          owner, impl::kBackwardData,
          {kind::convolution, {}, alg, diff_src, weights, {}, diff_dst, strides, dilates, padding_l, padding_r}, attr,
          allow_empty)) {}

convolution_backward_weights::primitive_desc::primitive_desc(
    const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
    const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
    const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
    const convolution_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_pass(
          owner, impl::kBackwardWeights,
          {kind::convolution, {}, alg, src, diff_weights, diff_bias, diff_dst, strides, dilates, padding_l, padding_r},
          attr, allow_empty)) {}

deconvolution_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                      const memory::desc& src, const memory::desc& weights,
                                                      const memory::desc& bias, const memory::desc& dst,
                                                      const memory::dims& strides, const memory::dims& dilates,
                                                      const memory::dims& padding_l, const memory::dims& padding_r,
                                                      const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_pass(
          owner, impl::kForward,
          {kind::deconvolution, prop, alg, src, weights, bias, dst, strides, dilates, padding_l, padding_r}, attr,
          allow_empty)) {}

deconvolution_backward_data::primitive_desc::primitive_desc(const engine& owner, algorithm alg,
                                                            const memory::desc& diff_src, const memory::desc& weights,
                                                            const memory::desc& diff_dst, const memory::dims& strides,
                                                            const memory::dims& dilates, const memory::dims& padding_l,
                                                            const memory::dims& padding_r,
                                                            const deconvolution_forward::primitive_desc& /*hint*/,
                                                            const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_pass(
          owner, impl::kBackwardData,
          {kind::deconvolution, {}, alg, diff_src, weights, {}, diff_dst, strides, dilates, padding_l, padding_r}, attr,
          allow_empty)) {}

deconvolution_backward_weights::primitive_desc::primitive_desc(
    const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
    const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
    const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
    const deconvolution_forward::primitive_desc& /*hint*/, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose_pass(owner, impl::kBackwardWeights,
                                               {kind::deconvolution,
                                                {},
                                                alg,
                                                src,
                                                diff_weights,
                                                diff_bias,
                                                diff_dst,
                                                strides,
                                                dilates,
                                                padding_l,
                                                padding_r},
                                               attr, allow_empty)) {}

}  // namespace anydnn
