#include "common/conv.hpp"

#include "anydnn/convolution.hpp"
#include "anydnn/inner_product.hpp"
#include "common/choice.hpp"

namespace anydnn {
namespace impl {
namespace {

constexpr int kSrcScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC;
constexpr int kWeightsScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS;
constexpr int kDstScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_DST;
constexpr int kSrcZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_SRC;
constexpr int kWeightsZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_WEIGHTS;
constexpr int kDstZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_DST;

void check_types(const ConvProblem& p) {
  const auto is_byte = [](DataType type) { return size_of(type) == 1; };
  const bool integers = is_byte(p.src.type) && is_byte(p.weights.type);
  const bool reals = !is_integer(p.src.type) && p.weights.type == p.src.type;
  if (!integers && !reals) {
    fail(anydnn_unimplemented,
         "src is {} and weights are {}; they must have one floating-point type, or both be s8 or u8", p.src.type,
         p.weights.type);
  }
  if (reals && (p.attr.quantization.contains(kSrcZeroPoints) || p.attr.quantization.contains(kWeightsZeroPoints))) {
    fail(anydnn_unimplemented, "zero points of src and weights need s8 or u8, but both are {}", p.src.type);
  }
}

// Scales or zero points with one value, or with `channel_mask` (if not 0) one for each channel of `like`.
Operand quantization(const ConvProblem& p, int arg, int channel_mask, const Tensor& like) {
  const auto found = p.attr.quantization.find(arg);
  if (found == p.attr.quantization.end()) return {};
  const int mask = found->second.mask;
  require(mask == 0 || mask == channel_mask, "the mask of {} is {}; it must be 0{}", argument_name(arg), mask,
          channel_mask == 0 ? "" : fmt::format(", or {} for a value per channel", channel_mask));
  return channel_operand(arg, found->second.type, mask != 0, like);
}

// Checks the channels, brings the tensors to full rank and builds the epilogue.
void complete(ConvProblem& p, const Tensor& bias) {
  p.require_forward();
  const bool grouped = p.weights.rank() > p.src.rank();
  const Dims given = p.weights.sizes();
  require(p.weights.elements() > 0, "weights {} have a size of 0", given);
  p.weights = p.weights.with_implied_axes(0, grouped ? 0 : 1);
  p.weights = p.weights.with_implied_axes(3, 6 - p.weights.rank());
  require(p.src.size(1) == p.groups() * p.group_ic(), "src {} has {} channels, but weights {} take {}", p.src.sizes(),
          p.src.size(1), given, p.groups() * p.group_ic());
  require(p.dst.size(1) == p.groups() * p.group_oc(), "dst {} has {} channels, but weights {} give {}", p.dst.sizes(),
          p.dst.size(1), given, p.groups() * p.group_oc());
  require(!bias || bias.sizes() == Dims{p.dst.size(1)}, "bias is {}; it must be {{{}}}, the channels of dst",
          bias.sizes(), p.dst.size(1));
  p.src = as_ncdhw(p.src);
  p.dst = as_ncdhw(p.dst);
  check_types(p);

  p.require_quantization_among(
      {kSrcScales, kWeightsScales, kDstScales, kSrcZeroPoints, kWeightsZeroPoints, kDstZeroPoints});
  p.src_zero_point = quantization(p, kSrcZeroPoints, 2, p.src);
  p.weights_zero_point = quantization(p, kWeightsZeroPoints, 0, p.src);
  p.epilogue.combine(algorithm::binary_mul, quantization(p, kSrcScales, 0, p.dst));
  p.epilogue.combine(algorithm::binary_mul, quantization(p, kWeightsScales, grouped ? 3 : 1, p.dst));
  if (bias) {
    const Tensor placed = bias.any ? bias.laid_out({0}) : bias;
    p.epilogue.combine(algorithm::binary_add,
                       {ANYDNN_ARG_BIAS, placed.with_implied_axes(0, 1).with_implied_axes(2, 3)});
  }
  p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
  p.epilogue.append_dst_quantization(p.attr, p.dst);
}

ConvProblem start(primitive::kind kind, prop_kind prop, const memory::desc& src, const memory::desc& weights,
                  const memory::desc& dst, const primitive_attr& attr) {
  ConvProblem p;
  p.kind = kind;
  p.prop = prop;
  p.attr = unwrap(attr, "primitive_attr");
  p.src = given_tensor(src, "src", true);
  p.weights = given_tensor(weights, "weights", true);
  p.dst = given_tensor(dst, "dst", true);
  return p;
}

}  // namespace

ConvProblem make_convolution(prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& weights,
                             const memory::desc& bias, const memory::desc& dst, const Dims& strides,
                             const Dims& dilates, const Dims& padding_l, const Dims& padding_r,
                             const primitive_attr& attr) {
  ConvProblem p = start(primitive::kind::convolution, prop, src, weights, dst, attr);
  p.alg = alg;
  require(alg >= algorithm::convolution_auto && alg <= algorithm::convolution_winograd,
          "alg is {}; it must be convolution_direct, convolution_winograd or convolution_auto", alg);
  const int spatial = p.src.rank() - 2;
  const memory::dims sizes = p.weights.sizes();
  require(spatial > 0, "src {} has no spatial dimension; it must have 1, 2 or 3", p.src.sizes());
  require(p.weights.rank() == spatial + 2 || p.weights.rank() == spatial + 3,
          "weights {} must have the rank of src {}, or one more for groups", sizes, p.src.sizes());
  const memory::dims kernel(sizes.end() - spatial, sizes.end());
  p.window = Window::make(p.src, p.dst, kernel, strides, dilates, padding_l, padding_r);
  complete(p, bias.tensor());
  return p;
}

void settle_channels_last(Tensor& src, Tensor& weights, Tensor& dst) {
  if (src.any) src = src.laid_out(channels_last_order(5));
  if (weights.any) weights = weights.laid_out(weights_channels_last_order());
  if (dst.any) dst = dst.laid_out(channels_last_order(5));
}

std::string adopt_convolution_algorithm(algorithm& wanted, algorithm offered) {
  if (offered == algorithm::undef) offered = algorithm::convolution_direct;
  if (wanted != algorithm::convolution_auto && wanted != offered) {
    return fmt::format("it computes {}, but {} was asked for", offered, wanted);
  }
  wanted = offered;
  return {};
}

void ConvProblem::settle_layouts() {
  settle_channels_last(src, weights, dst);
  Problem::settle_layouts();
}

std::string ConvProblem::adopt_algorithm(algorithm offered) {
  algorithm of_inner_product = algorithm::convolution_direct;
  return adopt_convolution_algorithm(kind == primitive::kind::convolution ? alg : of_inner_product, offered);
}

std::vector<Argument> ConvProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src},
                               {.id = ANYDNN_ARG_WEIGHTS, .tensor = weights},
                               {.id = ANYDNN_ARG_DST, .tensor = dst, .written = true, .read = false}};
  for (const Operand* zero : {&src_zero_point, &weights_zero_point}) {
    if (*zero) result.push_back({.id = zero->arg, .tensor = zero->tensor, .flat = true, .streamed = false});
  }
  return result;
}

}  // namespace impl

using impl::require;

convolution_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                    const memory::desc& src, const memory::desc& weights,
                                                    const memory::desc& bias, const memory::desc& dst,
                                                    const memory::dims& strides, const memory::dims& dilates,
                                                    const memory::dims& padding_l, const memory::dims& padding_r,
                                                    const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::make_convolution(prop, alg, src, weights, bias, dst, strides, dilates, padding_l, padding_r, attr);
      })) {}

inner_product_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src,
                                                      const memory::desc& weights, const memory::desc& bias,
                                                      const memory::desc& dst, const primitive_attr& attr,
                                                      bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        impl::ConvProblem p = impl::start(primitive::kind::inner_product, prop, src, weights, dst, attr);
        const int rank = p.src.rank();
        require(rank >= 2 && rank <= 5, "src {} has {} dimensions; it must have 2 to 5", p.src.sizes(), rank);
        require(p.dst.rank() == 2 && p.dst.size(0) == p.src.size(0), "dst is {}; it must be {{{}, OC}}, after src {}",
                p.dst.sizes(), p.src.size(0), p.src.sizes());
        require(p.weights.rank() == rank, "weights {} must have the rank of src {}", p.weights.sizes(), p.src.sizes());
        for (int d = 2; d < rank; ++d) {
          require(p.weights.size(d) == p.src.size(d), "weights {} must have the spatial sizes of src {}",
                  p.weights.sizes(), p.src.sizes());
          p.window.axes[d + 3 - rank] = {.in = p.src.size(d), .taps = p.src.size(d)};
        }
        require(p.window.taps() <= impl::kMaxInt32, "src {} has more than 2^31 - 1 pixels", p.src.sizes());
        impl::complete(p, bias.tensor());
        return p;
      })) {}

}  // namespace anydnn
