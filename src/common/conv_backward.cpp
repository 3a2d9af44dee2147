#include "common/conv_backward.hpp"

#include "anydnn/convolution.hpp"
#include "common/choice.hpp"

namespace anydnn {
namespace impl {

Tensor ConvBackwardDataProblem::flipped_weights() const {
  return permute(weights, {0, 2, 1, 3, 4, 5}).laid_out(weights_channels_last_order());
}

void ConvBackwardDataProblem::settle_layouts() {
  settle_channels_last(src, weights, dst);
  Problem::settle_layouts();
}

int ConvBackwardDataProblem::user_arg(int id) const {
  return id == ANYDNN_ARG_SRC ? ANYDNN_ARG_DIFF_DST : id == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : id;
}

std::vector<Argument> ConvBackwardDataProblem::main_arguments() const {
  return {{.id = ANYDNN_ARG_SRC, .tensor = src},
          {.id = ANYDNN_ARG_WEIGHTS, .tensor = weights},
          {.id = ANYDNN_ARG_DST, .tensor = dst, .written = true, .read = false}};
}

}  // namespace impl

convolution_backward_data::primitive_desc::primitive_desc(const engine& owner, algorithm alg,
                                                          const memory::desc& diff_src, const memory::desc& weights,
                                                          const memory::desc& diff_dst, const memory::dims& strides,
                                                          const memory::dims& dilates, const memory::dims& padding_l,
                                                          const memory::dims& padding_r,
                                                          const convolution_forward::primitive_desc& /*hint*/,
                                                          const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        const impl::Tensor& result = impl::given_tensor(diff_src, "diff_src", true);
        const memory::data_type type = impl::given_tensor(diff_dst, "diff_dst", true).type;
        if (impl::is_integer(type) || impl::given_tensor(weights, "weights", true).type != type) {
          impl::fail(anydnn_unimplemented, "diff_dst is {} and weights are {}; they must have one floating-point type",
                     type, weights.get_data_type());
        }
        const impl::ConvProblem forward =
            impl::make_convolution(prop_kind::forward_training, alg, memory::desc(result.retyped(type)), weights, {},
                                   diff_dst, strides, dilates, padding_l, padding_r, {});
        impl::ConvBackwardDataProblem p;
        p.kind = primitive::kind::convolution;
        p.prop = prop_kind::backward_data;
        p.alg = alg;
        p.attr = impl::unwrap(attr, "primitive_attr");
        p.src = forward.dst;
        p.dst = forward.src.retyped(result.type);
        p.weights = forward.weights;
        p.window = forward.window;
        p.require_quantization_among({});
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        return p;
      })) {}

}  // namespace anydnn
