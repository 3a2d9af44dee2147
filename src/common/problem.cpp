#include "common/problem.hpp"

#include <algorithm>

namespace anydnn::impl {

void Problem::settle_layouts() {
  if (dst.any) dst = dst.laid_out_like(src);
  for (Operand* operand : epilogue.operands()) {
    Tensor& tensor = operand->tensor;
    if (!tensor.any) continue;
    tensor = tensor.sizes() == dst.sizes() ? tensor.laid_out_like(dst) : tensor.laid_out(dst.order());
  }
}

std::vector<Argument> Problem::arguments() const {
  std::vector<Argument> result = main_arguments();
  for (const Operand* operand : epilogue.operands()) {
    const auto known =
        std::find_if(result.begin(), result.end(), [&](const Argument& a) { return a.id == operand->arg; });
    if (known != result.end()) {
      known->read = true;
      continue;
    }
    result.push_back({.id = operand->arg,
                      .tensor = operand->tensor,
                      .may_be_dst = true,
                      .flat = operand->flat,
                      .streamed = operand->is_streamed(dst)});
  }
  for (Argument& argument : result) {
    argument.key = user_arg(argument.id);
    argument.tensor = argument.tensor.without_implied_axes();
  }
  return result;
}

double Problem::argument_bytes() const {
  int64_t bytes = 0;
  for (const Argument& a : arguments()) {
    bytes += a.tensor.padded_elements() * size_of(a.tensor.type) * (a.read && a.written ? 2 : 1);
  }
  return static_cast<double>(bytes);
}

void Problem::require_forward() const {
  require(prop == prop_kind::forward_training || prop == prop_kind::forward_inference,
          "prop_kind is {}; it must be forward_training or forward_inference", prop);
}

void Problem::require_quantization_among(std::initializer_list<int> accepted) const {
  for (const auto& [arg, values] : attr.quantization) {
    if (std::find(accepted.begin(), accepted.end(), arg) != accepted.end()) continue;
    fail(anydnn_unimplemented, "the attributes set {}, but {} takes {}", argument_name(arg), to_string(kind),
         accepted.size() == 0 ? "no scales or zero points" : "only " + join(accepted, ", ", argument_name));
  }
}

const Tensor& given_tensor(const memory::desc& descriptor, const char* name, bool may_be_any) {
  require(!descriptor.is_zero(), "{} is the empty descriptor", name);
  require(may_be_any || !descriptor.tensor().any, "{} has format_tag::any, but needs a layout here", name);
  return descriptor.tensor();
}

std::string to_string(const Problem& problem) {
  std::string text = to_string(problem.kind);
  if (problem.prop >= prop_kind::backward) text += fmt::format(" {}", problem.prop);
  if (problem.alg != algorithm::undef) text += fmt::format(" {}", problem.alg);
  for (const Argument& argument : problem.arguments()) text += fmt::format(" {}", argument.tensor);
  for (const std::string& part : {problem.details(), to_string(problem.epilogue)}) {
    if (!part.empty()) text += " " + part;
  }
  return text;
}

}  // namespace anydnn::impl
