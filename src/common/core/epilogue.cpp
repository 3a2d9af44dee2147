#include "common/core/epilogue.hpp"

#include <utility>

#include "common/core/arguments.hpp"

namespace anydnn::impl {
namespace {

// Gives a tensor of the user's rank the axes that the library added to `like`.
Tensor with_axes_of(const Tensor& like, Tensor tensor) {
  for (int d = 0; d < like.rank(); ++d) {
    if (like.axes[d].implied) tensor = tensor.with_implied_axes(d, 1);
  }
  return tensor;
}

Operand masked_operand(int arg, DataType type, int mask, const Tensor& like, Order (*order)(int)) {
  Dims sizes = like.without_implied_axes().sizes();
  const int rank = static_cast<int>(sizes.size());
  require(mask < 1 << rank, "the mask of {} is {}, but the tensor has only {} dimensions", argument_name(arg), mask,
          rank);
  for (int d = 0; d < rank; ++d) sizes[d] = (mask >> d & 1) != 0 ? sizes[d] : 1;
  return {arg, with_axes_of(like, Tensor::undecided(sizes, type).laid_out(order(rank))), true};
}

Step sum_step(const PostOp& op, const Tensor& dst) {
  const DataType type = op.sum_type == DataType::undef ? dst.type : op.sum_type;
  require(bits_of(type) == bits_of(dst.type), "a sum post-op reads dst as {}, whose size is not that of dst's {}", type,
          dst.type);
  return {.kind = Step::Kind::sum,
          .alpha = op.alpha,
          .beta = static_cast<float>(op.zero_point),
          .operand = {ANYDNN_ARG_DST, dst.retyped(type)}};
}

Step binary_step(const PostOp& op, int index, const Tensor& dst) {
  const auto operand = [&](int arg, const Tensor& given) {
    arg |= ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(index);
    return given ? broadcast_operand(arg, given, dst, argument_name(arg)) : Operand();
  };
  return {.kind = op.src2 ? Step::Kind::select : Step::Kind::binary,
          .alg = op.alg,
          .operand = operand(ANYDNN_ARG_SRC_1, op.src1),
          .second = operand(ANYDNN_ARG_SRC_2, op.src2)};
}

template <class Result, class Steps>
std::vector<Result> operands_of(Steps& steps) {
  std::vector<Result> result;
  for (auto& step : steps) {
    if (step.operand) result.push_back(&step.operand);
    if (step.second) result.push_back(&step.second);
  }
  return result;
}

}  // namespace

Tensor Operand::unexpanded() const {
  Tensor values = tensor;
  for (int i = 0; i < 2; ++i) values.axes[tensor.rank() - 2 + i].size /= groups[i];
  return values.laid_out(tensor.order());
}

Operand broadcast_operand(int arg, const Tensor& given, const Tensor& dst, const std::string& name) {
  if (given.is_host_scalar) return masked_operand(arg, given.type, 0, dst, row_major_order);
  const Tensor target = dst.without_implied_axes();
  require(given.rank() == target.rank(), "{} is {}, but must have the {} dimensions of dst {}", name, given.sizes(),
          target.rank(), target.sizes());
  for (int d = 0; d < target.rank(); ++d) {
    require(given.size(d) == 1 || given.size(d) == target.size(d) || target.axes[d].runtime_size ||
                given.axes[d].runtime_size,
            "{} is {}, which does not broadcast to dst {}: dimension {} must be 1 or {}", name, given.sizes(),
            target.sizes(), d, target.size(d));
  }
  return {arg, with_axes_of(dst, given)};
}

Operand quantization_operand(const Attributes& attr, int arg, const Tensor& like) {
  const auto found = attr.quantization.find(arg);
  if (found == attr.quantization.end()) return {};
  Operand values = masked_operand(arg, found->second.type, found->second.mask, like, row_major_order);
  for (int i = 0; i < 2 && like.rank() >= 2; ++i) {
    const Axis& axis = values.tensor.axes[like.rank() - 2 + i];
    if (axis.size > 1 && !like.axes[like.rank() - 2 + i].runtime_size) values.groups[i] = found->second.groups[i];
  }
  return values;
}

Operand channel_operand(int arg, DataType type, bool per_channel, const Tensor& like) {
  return masked_operand(arg, type, per_channel ? 2 : 0, like, row_major_order);
}

void Epilogue::combine(algorithm alg, const Operand& operand) {
  if (operand) steps.push_back({.kind = Step::Kind::binary, .alg = alg, .operand = operand});
}

void Epilogue::append_post_ops(const PostOps& post_ops, const Tensor& dst) {
  for (int i = 0; i < std::ssize(post_ops.entries); ++i) {
    const PostOp& op = post_ops.entries[i];
    if (op.kind == primitive::kind::eltwise) {
      steps.push_back({.alg = forward_eltwise(op.alg, op.alpha, op.beta), .alpha = op.alpha, .beta = op.beta});
    } else if (op.kind == primitive::kind::binary) {
      steps.push_back(binary_step(op, i, dst));
    } else if (op.kind == primitive::kind::prelu) {
      const int arg = ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_WEIGHTS;
      steps.push_back({.kind = Step::Kind::prelu,
                       .operand = masked_operand(arg, DataType::f32, op.prelu_mask, dst, channels_last_order)});
    } else if (op.alpha != 0) {  // A sum of scale 0 must not read dst, which may hold NaN.
      steps.push_back(sum_step(op, dst));
    }
  }
}

void Epilogue::append_dst_quantization(const Attributes& attr, const Tensor& dst) {
  combine(algorithm::binary_div, quantization_operand(attr, ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_DST, dst));
  combine(algorithm::binary_add, quantization_operand(attr, ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_DST, dst));
}

std::vector<const Operand*> Epilogue::operands() const { return operands_of<const Operand*>(steps); }
std::vector<Operand*> Epilogue::operands() { return operands_of<Operand*>(steps); }

std::string to_string(const Epilogue& epilogue) {
  return join(epilogue.steps, "+", [](const Step& step) -> std::string {
    if (step.kind == Step::Kind::eltwise) return fmt::format("{}:{}:{}", step.alg, step.alpha, step.beta);
    if (step.kind == Step::Kind::sum) return fmt::format("sum:{}:{}", step.alpha, step.beta);
    if (step.kind == Step::Kind::derivative) return fmt::format("slope:{}:{}:{}", step.alg, step.alpha, step.beta);
    if (step.kind == Step::Kind::prelu_derivative) return "slope:prelu";
    return step.kind == Step::Kind::prelu ? "prelu" : to_string(step.alg);
  });
}

}  // namespace anydnn::impl
