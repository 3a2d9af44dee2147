// A 1x1 convolution of images with their pixels innermost (NCHW) is a batch of plain matrix products. As those, it
// needs no copies of the images with their channels innermost.
#include "common/core/nested.hpp"
#include "common/problems/conv_backward.hpp"
#include "common/problems/matmul.hpp"
#include "common/problems/reduction.hpp"
#include "gpu/common/zero_points/zero_points.hpp"

namespace anydnn::impl::cuda {
namespace {

// Views an image, or an operand that broadcasts to `pixels`, as {N, C, pixels}. The result is empty if it has no such
// view.
Tensor with_flat_pixels(const Tensor& image, int64_t pixels) {
  const int64_t own = image.size(2) * image.size(3) * image.size(4);
  const std::optional<int64_t> stride = joint_stride(image, {2, 3, 4});
  if (!image.is_plain() || !stride || (own != 1 && own != pixels)) return {};
  return Tensor::strided({image.size(0), image.size(1), own}, image.type, {image.stride(0), image.stride(1), *stride});
}

// Views the weights of one group as {1, OC, IC}.
Tensor as_matrix(const Tensor& weights) {
  return Tensor::strided({1, weights.size(1), weights.size(2)}, weights.type,
                         {0, weights.stride(1), weights.stride(2)});
}

// Settles the layouts, if the problem is such a convolution of src and the other image.
template <class Convolution>
std::optional<Decline> admit(Convolution& p, const Tensor& other, const Tensor& weights) {
  if (!std::ranges::all_of(p.window.axes, [](const WindowAxis& a) { return a == WindowAxis{.in = a.in, .out = a.in}; }))
    return decline("the window is {}; it takes 1x1 without strides or padding", to_string(p.window));
  if (p.groups() > 1) return decline("there are {} groups; it takes one", p.groups());
  if (gpu::has_zero_points(p)) return decline("src or the weights have zero points");
  if (p.src.elements() == 0) return decline("src {} is empty", p.src.sizes());
  p.settle_layouts();
  for (const Tensor* image : {&std::as_const(p).src, &other}) {
    const Tensor flat = with_flat_pixels(*image, p.window.out_pixels());
    if (!flat || flat.stride(2) != 1) return decline("{} does not have its pixels innermost", *image);
  }
  if (!weights.is_plain()) return decline("the weights {} are blocked", weights);
  return std::nullopt;
}

Answer<KernelFactory> plan_forward(Problem& problem, const PlanContext& context) {
  auto& p = static_cast<ConvProblem&>(problem);
  if (const auto refusal = admit(p, p.dst, p.weights)) return *refusal;
  const int64_t pixels = p.window.out_pixels();
  auto product = nested_in<MatmulProblem>(p, primitive::kind::matmul);
  product.attr.split = Attributes().split;  // A forward convolution ignores it.
  product.src = as_matrix(p.weights);
  product.weights = with_flat_pixels(p.src, pixels);
  product.dst = with_flat_pixels(p.dst, pixels);
  product.epilogue = p.epilogue;
  for (Operand* operand : product.operands()) {
    operand->tensor = with_flat_pixels(operand->tensor, pixels);
    if (!operand->tensor)
      return decline("{} is blocked, or broadcasts along only some spatial axes", argument_name(operand->arg));
  }
  std::optional<NestedOffer> step = best_nested(product, context);
  if (!step) return decline("no matmul takes its product");
  step->plan.route(ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS).route(ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_SRC);
  NestedSequence sequence;
  sequence.add(*step);
  return sequence.finish();
}

// Each image gives a gradient of its own, with K along the pixels, and a reduction adds those.
Answer<KernelFactory> plan_weights(Problem& problem, const PlanContext& context) {
  auto& p = static_cast<ConvBackwardWeightsProblem&>(problem);
  if (const auto refusal = admit(p, p.diff_dst, p.dst)) return *refusal;
  if (p.attr.split != Attributes().split) return decline("it lacks the split-K that was asked for");
  const int64_t pixels = p.window.out_pixels();
  auto product = nested_in<MatmulProblem>(p, primitive::kind::matmul);
  product.src = with_flat_pixels(p.diff_dst, pixels);
  product.weights = swap_axes(with_flat_pixels(p.src, pixels), 1);
  product.dst = Tensor::row_major({p.src.size(0), p.group_oc(), p.group_ic()}, DataType::f32);
  auto sum = nested_in<ReductionProblem>(p, primitive::kind::reduction);
  sum.src = product.dst;
  sum.dst = as_matrix(p.dst);
  sum.epilogue = p.epilogue;
  for (Operand* operand : sum.operands()) operand->tensor = as_matrix(operand->tensor);

  NestedSequence sequence;
  const Slot gradients = sequence.ledger.book(product.dst);
  std::optional<NestedOffer> multiplying = best_nested(product, context);
  std::optional<NestedOffer> adding = best_nested(sum, context);
  if (!multiplying || !adding) return decline("no matmul or reduction takes its steps");
  multiplying->plan.route(ANYDNN_ARG_SRC, ANYDNN_ARG_DIFF_DST).route(ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_SRC);
  multiplying->plan.route(ANYDNN_ARG_DST, gradients);
  adding->plan.route(ANYDNN_ARG_SRC, gradients);
  sequence.add(*multiplying);
  sequence.add(*adding);
  return sequence.finish();
}

}  // namespace

Implementation conv_pointwise() {
  return {.name = "pointwise", .alg = algorithm::undef, .problem_type = &typeid(ConvProblem), .plan = plan_forward};
}
Implementation conv_weights_pointwise() {
  return {.name = "pointwise",
          .alg = algorithm::undef,
          .problem_type = &typeid(ConvBackwardWeightsProblem),
          .plan = plan_weights};
}

}  // namespace anydnn::impl::cuda
