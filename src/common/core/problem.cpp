#include "common/core/problem.hpp"

#include <algorithm>

#include "common/tensor/window.hpp"

namespace anydnn::impl {

void Problem::settle_layouts() {
  if (dst.any) dst = dst.laid_out_like(src);
  for (Operand* operand : operands()) {
    Tensor& tensor = operand->tensor;
    if (!tensor.any) continue;
    tensor = tensor.sizes() == dst.sizes() ? tensor.laid_out_like(dst) : tensor.laid_out(dst.order());
  }
}

int Problem::key_for(query what, int index) const {
  const auto offset = static_cast<unsigned>(index);  // Any index is safe, and one that names nothing finds nothing.
  switch (what) {
    case query::src_md: return static_cast<int>(ANYDNN_ARG_SRC_0 + offset);
    case query::diff_src_md: return static_cast<int>(ANYDNN_ARG_DIFF_SRC_0 + offset);
    case query::weights_md: return index == 1 ? ANYDNN_ARG_BIAS : ANYDNN_ARG_WEIGHTS;
    case query::diff_weights_md: return index == 1 ? ANYDNN_ARG_DIFF_BIAS : ANYDNN_ARG_DIFF_WEIGHTS;
    case query::dst_md: return static_cast<int>(ANYDNN_ARG_DST_0 + offset);
    case query::diff_dst_md: return static_cast<int>(ANYDNN_ARG_DIFF_DST_0 + offset);
    case query::workspace_md: return ANYDNN_ARG_WORKSPACE;
    case query::scratchpad_md: return ANYDNN_ARG_SCRATCHPAD;
    case query::exec_arg_md: break;
  }
  return index;
}

std::vector<Argument> Problem::arguments() const {
  std::vector<Argument> result = main_arguments();
  const auto find = [&](int id) {
    return std::find_if(result.begin(), result.end(), [&](const Argument& a) { return a.id == id; });
  };
  const auto add = [&](const Operand& operand, const Tensor& beside) {
    if (const auto known = find(operand.arg); known != result.end()) {
      known->read = true;
      return;
    }
    result.push_back({.id = operand.arg,
                      .tensor = operand.tensor,
                      .may_be_dst = true,
                      .flat = operand.flat,
                      .streamed = operand.is_streamed(beside)});
  };
  for (const Operand* operand : operands()) add(*operand, dst);
  for (const InputConversion& conversion : conversions) {
    Argument& converted = *find(conversion.id);
    converted.tensor = conversion.from;
    converted.streamed = !converted.flat;
    for (const Operand* operand : conversion.epilogue.operands()) add(*operand, conversion.to);
  }

  if (dropout_step) std::ranges::copy(arguments_of(*attr.dropout), std::back_inserter(result));

  for (Argument& argument : result) {
    const auto found = aliases.find(argument.id);
    const Alias& alias = found == aliases.end() ? Alias{argument.id} : found->second;
    argument.key = alias.key;
    argument.tensor = alias.whole ? alias.whole : argument.tensor.without_implied_axes();
    if (alias.swapped >= 0) argument.tensor = swap_axes(argument.tensor, alias.swapped);
  }
  return result;
}

std::vector<const Operand*> Problem::operands() const {
  const std::vector<Operand*> all = const_cast<Problem*>(this)->operands();
  return {all.begin(), all.end()};
}

bool Problem::has_runtime_dims() const {
  const std::vector<Argument> all = arguments();
  return std::any_of(all.begin(), all.end(), [](const Argument& a) { return a.tensor.has_runtime_dims(); });
}

bool Problem::has_nothing_to_do() const {
  if (dst.elements() > 0) return false;
  return std::ranges::none_of(arguments(), [](const Argument& a) { return a.written && a.tensor.elements() > 0; });
}

double Problem::argument_bytes() const {
  int64_t bytes = 0;
  for (const Argument& a : arguments()) {
    bytes += bytes_for(a.tensor.type, a.tensor.padded_elements()) * (a.read && a.written ? 2 : 1);
  }
  return static_cast<double>(bytes);
}

void Problem::require_forward() const {
  require(prop == prop_kind::forward_training || prop == prop_kind::forward_inference,
          "prop_kind is {}; it must be forward_training or forward_inference", prop);
}

void Problem::require_family(AlgorithmFamily family) const {
  if (family_of(alg) == family) return;
  std::vector<const char*> names;
  for (const AlgorithmInfo& info : kAlgorithms) {
    if (info.family == family) names.push_back(info.name);
  }
  fail(anydnn_invalid_arguments, "alg is {}; it must be {}", alg, join(names, " or "));
}

void Problem::require_no_post_ops() const {
  if (attr.post_ops.entries.empty()) return;
  fail(anydnn_unimplemented, "the attributes have post-ops, but {}{} takes none", to_string(kind),
       prop >= prop_kind::backward ? " backward" : "");
}

void Problem::require_only_eltwise_and_sum() const {
  for (const PostOp& op : attr.post_ops.entries) {
    if (op.kind == primitive::kind::eltwise || op.kind == primitive::kind::sum) continue;
    fail(anydnn_unimplemented, "the attributes have a {} post-op, but {} {} takes only eltwise and sum",
         to_string(op.kind), to_string(kind), prop);
  }
}

void Problem::require_dropout_applies() const {
  using enum primitive::kind;
  if (!attr.dropout || ((kind == matmul || kind == eltwise || kind == softmax) && prop < prop_kind::backward)) return;
  fail(anydnn_unimplemented, "the attributes have dropout, which only matmul, and eltwise and softmax forward, take");
}

void Problem::append_attributes() {
  if (attr.dropout) {
    refuse_runtime_dims(dst, "the dst of dropout");
    if (dst.any)
      dst = kind == primitive::kind::matmul ? dst.laid_out(row_major_order(dst.rank())) : dst.laid_out_like(src);
    Tensor& mask = attr.dropout->mask;
    if (mask.any) mask = dst.is_padded() ? mask.laid_out(dst.order()) : mask.laid_out_like(dst);
    require(!mask || (mask.sizes() == dst.sizes() && mask.span() == mask.elements()),
            "the mask of dropout is {}; it must have the sizes of dst {}, and no gaps or padding", mask, dst.sizes());
    dropout_step = epilogue.steps.size();
  }
  epilogue.append_post_ops(attr.post_ops, dst);
  epilogue.append_dst_quantization(attr, dst);
}

void Problem::convert_first(int id, Tensor& tensor, DataType type, Epilogue steps) {
  const Tensor stored = tensor.any ? tensor.laid_out(row_major_order(tensor.rank())) : tensor;
  // The copy is plain, and runs along the same axis as what it is made from.
  Order order = stored.order();
  if (!stored.is_plain())
    std::stable_partition(order.begin(), order.end(), [&](int d) { return d != stored.blocks.back().axis; });
  tensor = stored.retyped(type).laid_out(order);
  checked_size(tensor.elements(), size_of(type), 0, "the converted tensor's size in bytes");
  conversions.push_back({id, stored, tensor, std::move(steps)});
}

void Problem::flow_backward() {
  aliases[ANYDNN_ARG_SRC].key = ANYDNN_ARG_DIFF_DST;
  aliases[ANYDNN_ARG_DST].key = ANYDNN_ARG_DIFF_SRC;
}

void Problem::require_quantization_among(std::initializer_list<int> accepted) const {
  for (const auto& [arg, values] : attr.quantization) {
    if (values.has_groups() && !takes_grouped_scales())
      fail(anydnn_unimplemented, "{} has groups, which only the matrix products and reorder take", argument_name(arg));
    if (std::find(accepted.begin(), accepted.end(), arg) != accepted.end()) continue;
    fail(anydnn_unimplemented, "the attributes set {}, but {} takes {}", argument_name(arg), to_string(kind),
         accepted.size() == 0 ? "no scales or zero points" : "only " + join(accepted, ", ", argument_name));
  }
}

void refuse_runtime_dims(const Tensor& tensor, const std::string& name) {
  if (!tensor.has_runtime_dims()) return;
  fail(anydnn_unimplemented, "{} is {}, but this primitive takes no run-time dimensions there", name, tensor);
}

const Tensor& given_tensor(const memory::desc& descriptor, const char* name, bool may_be_any) {
  require(!descriptor.is_zero(), "{} is the empty descriptor", name);
  require(may_be_any || !descriptor.tensor().any, "{} has format_tag::any, but needs a layout here", name);
  return descriptor.tensor();
}

Tensor given_plain(const memory::desc& descriptor, const char* name, bool may_be_any) {
  const Tensor& given = given_tensor(descriptor, name, may_be_any);
  refuse_runtime_dims(given, name);
  if (!given.is_plain() || given.opaque)
    fail(anydnn_unimplemented, "{} is {}, but this primitive takes only layouts without blocks", name, given);
  return given.any ? given.laid_out(row_major_order(given.rank())) : given;
}

Tensor given_image(const Tensor& tensor, const char* name, int least_rank) {
  require(tensor.rank() >= least_rank && tensor.rank() <= 5, "{} {} has {} dimensions; it must have {} to 5", name,
          tensor.sizes(), tensor.rank(), least_rank);
  if (std::ranges::any_of(tensor.blocks, [](const Block& block) { return block.axis >= 2; }))
    fail(anydnn_unimplemented, "{} is {}, but this primitive takes no blocks of pixels", name, tensor);
  return as_ncdhw(tensor);
}

int given_axis(int axis, const Tensor& tensor, const char* name) {
  require(axis >= 0 && axis < tensor.rank(), "axis is {}; it must be from 0 to {} for {} {}", axis, tensor.rank() - 1,
          name, tensor.sizes());
  return axis;
}

Tensor given_like(const memory::desc& descriptor, const char* name, const Tensor& like, const char* like_name) {
  const Tensor& given = given_tensor(descriptor, name, true);
  require(given.sizes() == like.sizes(), "{} {} must have the sizes of {} {}", name, given.sizes(), like_name,
          like.sizes());
  return given.any ? given.laid_out_like(like) : given;
}

std::string to_string(const Problem& problem) {
  std::string text = to_string(problem.kind);
  if (problem.prop >= prop_kind::backward) text += fmt::format(" {}", problem.prop);
  if (problem.alg != algorithm::undef) text += fmt::format(" {}", problem.alg);
  for (Argument& argument : problem.arguments()) {
    // A converted input that is `any` goes by its default layout.
    const auto& conversions = problem.conversions;
    if (std::ranges::find(conversions, argument.id, &InputConversion::id) != conversions.end())
      argument.tensor.any = false;
    text += fmt::format(" {}", argument.tensor);
  }
  for (const std::string& part : {problem.details(), to_string(problem.epilogue)}) {
    if (!part.empty()) text += " " + part;
  }
  const Attributes& attr = problem.attr;
  if (attr.permits_tf32()) text += " tf32";
  if (attr.constant_weights) text += " constant";
  if (attr.split != Attributes().split)
    text += fmt::format(" split:{}:{}", to_string(attr.split.kind), attr.split.count);
  if (attr.scratchpad_limit != SIZE_MAX) text += fmt::format(" scratchpad:{}", attr.scratchpad_limit);
  return text;
}

}  // namespace anydnn::impl
