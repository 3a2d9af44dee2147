// An inner product is a matmul wherever the channels and pixels of src and weights can be counted as one dimension.
// In other layouts it stays a convolution whose window is the whole image.
#include "anydnn/inner_product.hpp"

#include "common/descriptors/conv_passes.hpp"
#include "common/descriptors/quantized_factors.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

// Returns the axes after the first, in the order of memory.
Order inner_order(const Tensor& tensor) {
  Order order = tensor.any ? channels_last_order(tensor.rank()) : tensor.order();
  std::erase(order, 0);
  return order;
}

class InnerProduct {
 public:
  InnerProduct(const LayerNames& names, const memory::desc& src, const memory::desc& weights, const memory::desc& dst)
      : layer_(primitive::kind::inner_product, algorithm::undef, names, src, weights, dst) {
    const Dims sizes = layer_.src.sizes();
    const int rank = layer_.src.rank();
    require(rank >= 2 && rank <= 5, "{} {} has {} dimensions; it must have 2 to 5", names.src, sizes, rank);
    require(layer_.dst.rank() == 2 && layer_.dst.size(0) == sizes[0], "{} is {}; it must be {{{}, OC}}, after {} {}",
            names.dst, layer_.dst.sizes(), sizes[0], names.src, sizes);
    require(layer_.weights.rank() == rank, "{} {} must have the rank of {} {}", names.weights, layer_.weights.sizes(),
            names.src, sizes);
    for (int d = 2; d < rank; ++d) {
      require(layer_.weights.size(d) == sizes[d], "{} {} must have the spatial sizes of {} {}", names.weights,
              layer_.weights.sizes(), names.src, sizes);
      layer_.window.axes[d + 3 - rank] = {.in = sizes[d], .taps = sizes[d]};
    }
    require(layer_.window.taps() <= kMaxInt32, "{} {} has more than 2^31 - 1 pixels", names.src, sizes);

    const Order inner = inner_order(layer_.src.any ? layer_.weights : layer_.src);
    src_ = flatten(layer_.src, inner);
    weights_ = flatten(layer_.weights, inner);
    dst_ = {layer_.dst};
    layer_.complete();
  }

  std::shared_ptr<Problem> forward(prop_kind prop, const Tensor& bias, const primitive_attr& attr) const {
    if (has_compressed_weights(unwrap(attr, "primitive_attr"))) return compressed(prop, bias, attr);
    std::shared_ptr<Problem> general = layer_.forward(prop, bias, attr);
    const auto& conv = static_cast<const ConvProblem&>(*general);
    if (!is_flat() || (src_.whole && conv.src_zero_point.tensor.elements() > 1)) return general;
    if (src_.whole && !conv.conversions.empty()) return general;
    MatmulProblem p =
        product(conv, {ANYDNN_ARG_SRC, src_}, {ANYDNN_ARG_WEIGHTS, weights_, true}, {ANYDNN_ARG_DST, dst_});
    p.epilogue = conv.epilogue;
    p.src_zero_point = conv.src_zero_point;
    p.weights_zero_point = conv.weights_zero_point;
    std::vector<Operand*> operands = p.operands();
    operands.insert(operands.end(), {&p.src_zero_point, &p.weights_zero_point});
    for (Operand* operand : operands) {
      if (*operand) operand->tensor.axes.resize(2);  // The other axes are implied.
    }
    for (const InputConversion& each : conv.conversions)
      p.convert_first(each.id, each.id == ANYDNN_ARG_SRC ? p.src : p.weights, each.to.type);
    return p.clone();
  }

  std::shared_ptr<Problem> backward_data(const primitive_attr& attr) const {
    Layer strided = layer_;  // With these strides, each pixel is reached by its own tap alone.
    for (WindowAxis& axis : strided.window.axes) axis.stride = axis.in;
    const std::shared_ptr<Problem> general = strided.backward_data(attr);
    general->require_only_eltwise_and_sum();
    return gradient(general, {ANYDNN_ARG_DIFF_DST, dst_}, {ANYDNN_ARG_WEIGHTS, weights_}, {ANYDNN_ARG_DIFF_SRC, src_});
  }

  std::shared_ptr<Problem> backward_weights(const Tensor& diff_bias, const primitive_attr& attr) const {
    return gradient(layer_.backward_weights(diff_bias, attr), {ANYDNN_ARG_DIFF_DST, dst_, true}, {ANYDNN_ARG_SRC, src_},
                    {ANYDNN_ARG_DIFF_WEIGHTS, weights_});
  }

 private:
  struct Flat {
    Tensor matrix = {};  // It is empty if the layout has no such view.
    Tensor whole = {};   // This is the user's tensor, if it is not the matrix.
  };
  struct Side {
    int key;
    const Flat& flat;
    bool transposed = false;
  };

  // Settles a tensor that has pixels, and views it as a matrix.
  static Flat flatten(Tensor& tensor, const Order& inner) {
    if (tensor.rank() == 2) return {tensor};
    Order order = inner;
    order.insert(order.begin(), 0);
    if (tensor.any) tensor = tensor.laid_out(order);
    const std::optional<int64_t> stride = joint_stride(tensor, inner);
    if (!stride || !tensor.is_plain()) return {};
    int64_t size_k = 1;
    for (const int d : inner) size_k *= tensor.size(d);
    return {Tensor::strided({tensor.size(0), size_k}, tensor.type,
                            {tensor.stride(0), std::max<int64_t>(*stride, size_k == 1)}),
            tensor};
  }

  bool is_flat() const { return src_.matrix && weights_.matrix; }

  bool has_compressed_weights(const Attributes& attr) const {
    const DataType src = layer_.src.type;
    return is_flat() && !weights_.whole && !is_narrow(src) && common_factor_type(attr, src, layer_.weights.type) == src;
  }

  // The masks and groups of the weights count their axes as {OC, IC}. So they are quantized first, and transposed then.
  std::shared_ptr<Problem> compressed(prop_kind prop, const Tensor& bias, const primitive_attr& attr) const {
    auto start = start_problem<MatmulProblem>(primitive::kind::inner_product, prop, algorithm::undef, attr);
    start.require_forward();
    start.require_quantization_among({kSrcScales, kWeightsScales, kWeightsZeroPoints, kDstScales, kDstZeroPoints});
    MatmulProblem p =
        product(start, {ANYDNN_ARG_SRC, src_}, {ANYDNN_ARG_WEIGHTS, weights_, true}, {ANYDNN_ARG_DST, dst_});
    Tensor weights = weights_.matrix;
    Factor{ANYDNN_ARG_WEIGHTS, weights, 1, p.epilogue}.quantize(p, p.src.type);
    p.weights = swap_axes(weights, 0);
    InputConversion& conversion = p.conversions.front();
    for (Tensor* tensor : {&conversion.from, &conversion.to}) *tensor = swap_axes(*tensor, 0);
    for (Epilogue* steps : {&conversion.epilogue, &p.epilogue}) {
      for (Operand* operand : steps->operands()) {
        operand->tensor = swap_axes(operand->tensor, 0);
        std::swap(operand->groups[0], operand->groups[1]);
      }
    }
    Factor{ANYDNN_ARG_SRC, p.src, 1, p.epilogue}.quantize(p, p.src.type);
    if (bias)
      p.epilogue.combine(algorithm::binary_add,
                         {ANYDNN_ARG_BIAS, layer_.checked_bias(bias, "bias").with_implied_axes(0, 1)});
    p.append_attributes();
    expand_groups_first(p, ANYDNN_ARG_DST, p.dst);
    return p.clone();
  }

  static MatmulProblem product(const Problem& general, const Side& a, const Side& b, const Side& result) {
    MatmulProblem p;
    p.kind = general.kind;
    p.prop = general.prop;
    p.attr = general.attr;
    if (const auto* with_bias = dynamic_cast<const WithBiasGradient*>(&general)) p.diff_bias = with_bias->diff_bias;
    const auto take = [&](int id, const Side& f) {
      p.aliases[id] = {f.key, f.transposed && !f.flat.whole ? 0 : -1, f.flat.whole};
      return f.transposed ? swap_axes(f.flat.matrix, 0) : f.flat.matrix;
    };
    p.src = take(ANYDNN_ARG_SRC, a);
    p.weights = take(ANYDNN_ARG_WEIGHTS, b);
    p.dst = take(ANYDNN_ARG_DST, result);
    return p;
  }

  std::shared_ptr<Problem> gradient(const std::shared_ptr<Problem>& general, const Side& a, const Side& b,
                                    const Side& result) const {
    if (!is_flat()) return general;
    MatmulProblem p = product(*general, a, b, result);
    p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
    return p.clone();
  }

  Layer layer_;
  Flat src_, weights_, dst_;
};

}  // namespace
}  // namespace impl

inner_product_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src,
                                                      const memory::desc& weights, const memory::desc& bias,
                                                      const memory::desc& dst, const primitive_attr& attr,
                                                      bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::InnerProduct(impl::kForwardNames, src, weights, dst).forward(prop, bias.tensor(), attr);
      })) {}

inner_product_backward_data::primitive_desc::primitive_desc(const engine& owner, const memory::desc& diff_src,
                                                            const memory::desc& weights, const memory::desc& diff_dst,
                                                            const inner_product_forward::primitive_desc& /*hint*/,
                                                            const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::InnerProduct(impl::kBackwardDataNames, diff_src, weights, diff_dst).backward_data(attr);
      })) {}

inner_product_backward_weights::primitive_desc::primitive_desc(const engine& owner, const memory::desc& src,
                                                               const memory::desc& diff_weights,
                                                               const memory::desc& diff_bias,
                                                               const memory::desc& diff_dst,
                                                               const inner_product_forward::primitive_desc& /*hint*/,
                                                               const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::InnerProduct(impl::kBackwardWeightsNames, src, diff_weights, diff_dst)
            .backward_weights(diff_bias.tensor(), attr);
      })) {}

}  // namespace anydnn
