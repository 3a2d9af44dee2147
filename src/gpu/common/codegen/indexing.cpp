#include "gpu/common/codegen/indexing.hpp"
#include "common/util/text.hpp"

#include <algorithm>
#include <functional>

namespace anydnn::impl::gpu {

int innermost_axis(const Tensor& tensor) {
  if (!tensor.is_plain()) return tensor.blocks.back().axis;
  const Order order = tensor.order();
  const auto found = std::find_if(order.rbegin(), order.rend(), [&](int d) { return tensor.size(d) > 1; });
  return found == order.rend() ? order.back() : *found;
}

bool has_vectors(const Tensor& tensor, int axis, int length) {
  if (length == 1) return true;
  if (bytes_for(tensor.type, length) > kVectorBytes || tensor.size(axis) % length != 0) return false;
  if (!tensor.is_plain()) return tensor.blocks.back().axis == axis && tensor.blocks.back().size % length == 0;
  for (int d = 0; d < tensor.rank(); ++d) {
    if (d == axis ? tensor.stride(d) != 1 : tensor.size(d) > 1 && tensor.stride(d) % length != 0) return false;
  }
  return true;
}

int vector_length(const std::vector<const Tensor*>& tensors, int axis, bool aligned) {
  int length = aligned ? kVectorBytes : 1;
  while (!std::all_of(tensors.begin(), tensors.end(), [&](const Tensor* t) { return has_vectors(*t, axis, length); })) {
    length /= 2;
  }
  return length;
}

int whole_vector_or_one(const std::vector<const Tensor*>& tensors, int axis, bool aligned) {
  const int length = vector_length(tensors, axis, aligned);
  return std::ranges::any_of(tensors, [&](const Tensor* t) { return bytes_for(t->type, length) == kVectorBytes; })
             ? length
             : 1;
}

bool has_padding_from(const Tensor& tensor, int axis) {
  return std::any_of(tensor.axes.begin() + axis, tensor.axes.end(), [](const Axis& a) { return a.padded > a.size; });
}

Walk walk_in_memory_order(const Tensor& tensor, int vector_width) {
  Walk walk;
  Dims scale(tensor.rank());
  for (const int d : tensor.order()) {
    scale[d] = tensor.block_size(d);
    walk.push_back({d, tensor.axes[d].padded / scale[d], scale[d]});
  }
  for (const Block& block : tensor.blocks) walk.push_back({block.axis, block.size, scale[block.axis] /= block.size});
  const int axis = innermost_axis(tensor);
  Digit& last = *std::find_if(walk.rbegin(), walk.rend(), [&](const Digit& digit) { return digit.axis == axis; });
  last = {axis, last.count / vector_width, vector_width};
  return walk;
}

int64_t length_of(const Walk& walk) {
  int64_t length = 1;
  for (const Digit& digit : walk) length *= digit.count;
  return length;
}

Walk without_axis(Walk walk, int axis) {
  std::erase_if(walk, [&](const Digit& digit) { return digit.axis == axis; });
  if (walk.empty()) walk.push_back({axis, 1, 0});
  return walk;
}

namespace {

template <class Stride>
std::string sum_of_strides(const Tensor& tensor, const Tensor& whole, Stride stride) {
  std::string sum = "0";
  for (int d = 0; d < tensor.rank(); ++d) {
    const bool is_batch = d == 0 && whole.size(0) == 1 && !tensor.axes[0].implied;
    if (tensor.size(d) < whole.size(d) || (tensor.axes[d].padded == 1 && !is_batch)) continue;
    std::string index = fmt::format("(uindex_t)at.d[{}]", d);
    int64_t inner = 1;
    for (auto block = tensor.blocks.rbegin(); block != tensor.blocks.rend(); inner *= block++->size) {
      if (block->axis != d) continue;
      sum += fmt::format(" + {} % {} * {}", index, block->size, inner);
      index += fmt::format(" / {}", block->size);
    }
    sum += fmt::format(" + {} * {}", index, stride(tensor.stride(d)));
  }
  return sum;
}

std::string own_offset_expression(Source& source, const Tensor& tensor, const Tensor& whole) {
  return sum_of_strides(tensor, whole, [&](int64_t value) { return source.stride(value); });
}

void define_offsets(Source& source, const std::string& name, DataType type, const std::string& expression) {
  define_type(source, type);
  source.define(upper_case(name) + "_T", type);
  source.generate_function("index_t", name + "_offset", "Position at", fmt::format("return {};", expression));
}

}  // namespace

std::string offset_expression(Source& source, const Tensor& tensor, const Tensor& whole) {
  std::string& expression = source.expression_for(sum_of_strides(tensor, whole, std::identity()));
  if (expression.empty()) expression = own_offset_expression(source, tensor, whole);
  return expression;
}

void define_index_type(Source& source, const Problem& problem, int64_t largest) {
  largest = std::max({largest, problem.src.span(), problem.dst.span()});
  for (const Argument& a : problem.arguments())
    largest = std::max({largest, a.tensor.span(), a.tensor.padded_elements()});
  for (const Operand* operand : problem.epilogue.operands()) largest = std::max(largest, operand->tensor.span());
  source.define("POSITION_RANK", std::max(problem.dst.rank(), 6));  // A convolution's weights have 6 axes.
  // The limit is halved, because the last group or tile runs past the end.
  source.use_wide_index(largest > kMaxInt32 / 2);
}

void define_type(Source& source, DataType type) {
  if (is_narrow(type)) source.generate("#include \"gpu/common/codegen/types_narrow.h\"\n");
}

void define_tensor(Source& source, const std::string& name, const Tensor& tensor, const Tensor& whole) {
  define_offsets(source, name, tensor.type, offset_expression(source, tensor, whole));
}

void define_factor(Source& source, const std::string& name, const Tensor& tensor, const Tensor& whole) {
  define_offsets(source, name, tensor.type, own_offset_expression(source, tensor, whole));
}

void define_padding(Source& source, const Tensor& tensor) {
  std::string test = "false";
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.axes[d].padded > tensor.size(d))
      test += fmt::format(" || at.d[{}] >= {}", d, source.size(tensor.size(d)));
  }
  source.generate_function("bool", "is_padding", "Position at", fmt::format("return {};", test));
}

void define_walk(Source& source, const Walk& walk, const char* name) {
  std::string code = "\n  Position at = {{0}};\n";
  for (size_t i = walk.size() - 1; i > 0; --i) {
    const auto [axis, count, scale] = walk[i];
    if (count == 1) continue;
    code += fmt::format("  at.d[{}] += {} * {};\n", axis, source.take_digit(count), scale);
  }
  code += fmt::format("  at.d[{}] += number * {};\n  return at;\n", walk[0].axis, walk[0].scale);
  source.generate_function("Position", name, "uindex_t number", code);
}

void define_window(Source& source, const Window& window) {
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = window[i];
    const auto named = [&](const char* name) { return fmt::format("{}_{}", name, "DHW"[i]); };
    source.define(named("TAPS"), a.taps).define(named("STRIDE"), a.stride);
    source.define(named("STEP"), a.step).define(named("PAD"), a.pad);
    source.define(named("HAS"), a.in != 1 || a.out != 1);
    source.define(named("STAYS_INSIDE"), a.pad == 0 && (a.out - 1) * a.stride + a.extent() <= a.in);
    source.pass(named("in"), a.in).pass_divisor(named("out"), a.out);
  }
}

}  // namespace anydnn::impl::gpu
