#include "common/runtime/binding.hpp"

namespace anydnn::impl {
namespace {

template <class... Values>
[[noreturn]] void reject(int id, fmt::format_string<Values...> text, Values&&... values) {
  fail(anydnn_invalid_arguments, "{} {}", argument_name(id), fmt::format(text, std::forward<Values>(values)...));
}

const Memory& find(const std::unordered_map<int, memory>& given, int id, const Engine& engine) {
  const auto found = given.find(id);
  if (found == given.end() || !found->second) reject(id, "is missing from the arguments of execute");
  const Memory& m = *found->second.object();
  if (m.engine != nullptr && !m.engine->is_compatible(engine)) {
    reject(id, "is on the wrong engine: on {}, while the primitive expects {}", to_string(*m.engine),
           to_string(engine));
  }
  if (m.buffer.handle == nullptr) reject(id, "has a null data handle");
  return m;
}

bool fits(const Tensor& given, const Argument& argument) {
  const Tensor& wanted = argument.tensor;
  if (!argument.flat) return same_meaning(given, wanted) || is_part_of(wanted, given);
  return given.type == wanted.type && given.elements() == wanted.elements() && given.span() == given.elements();
}

uintptr_t position(const Memory& m, Buffer buffer) {
  return m.device != nullptr ? m.device->position(buffer) : reinterpret_cast<uintptr_t>(buffer.as());
}

// Tells whether the positions of two buffers can be compared.
bool in_one_space(const Memory& a, const Memory& b) {
  if (a.on_host() || b.on_host()) return a.on_host() == b.on_host();
  return a.is_on(*b.device) && (a.device->has_addresses() || a.buffer.handle == b.buffer.handle);
}

bool share_bytes(const Binding::Bound& a, const Binding::Bound& b) {
  if (!in_one_space(*a.memory, *b.memory)) return false;
  const uintptr_t first = position(*a.memory, a.buffer);
  const uintptr_t second = position(*b.memory, b.buffer);
  const Tensor& lower = (first <= second ? a : b).argument->tensor;
  if (std::max(first, second) - std::min(first, second) >= static_cast<uintptr_t>(lower.span_bytes())) return false;
  // Tensors with gaps may be interleaved parts of one buffer, as when results are concatenated in place.
  return first == second || (a.argument->tensor.is_dense() && b.argument->tensor.is_dense());
}

// As in oneDNN, an argument that the primitive does not have is legal. It is often a mistake, such as a bias that the
// descriptor was made without.
void report_ignored(const Compiled& compiled, const std::unordered_map<int, memory>& given) {
  for (const auto& [key, tensor] : given) {
    const bool is_known =
        std::ranges::any_of(compiled.arguments, [&, id = key](const Argument& a) { return a.key == id; });
    if (is_known || key == ANYDNN_ARG_SCRATCHPAD || !tensor || tensor.object()->bytes == 0) continue;
    log_line("warning", fmt::format("{} is ignored, because the primitive has no such argument,{}", argument_name(key),
                                    compiled.label));
  }
}

bool is_in_place(const Binding::Bound& output, const Binding::Bound& input) {
  const Tensor& from = input.argument->tensor;
  const Tensor& to = output.argument->tensor;
  const bool is_dst =
      input.argument->may_be_dst && output.argument->id == (ANYDNN_ARG_DST | plane_of(input.argument->id));
  return (is_dst || output.argument->may_replace == input.argument->id) &&
         position(*input.memory, input.buffer) == position(*output.memory, output.buffer) &&
         bits_of(from.type) == bits_of(to.type) && same_layout(from, to);
}

}  // namespace

Binding::Binding(const PrimitiveDesc& pd, const Compiled& compiled, const std::unordered_map<int, memory>& given) {
  for (const Argument& argument : compiled.arguments) {
    if (argument.tensor.elements() == 0) continue;
    const Memory& m = find(given, argument.key, *(argument.id == pd.guest.arg ? pd.guest.engine : pd.engine));
    const Tensor& tensor = m.desc.tensor();
    if (!fits(tensor, argument)) {
      if (!argument.flat) reject(argument.key, "is {}, but the primitive was made for {}", tensor, argument.tensor);
      reject(argument.key, "is {}, but must be {} dense {} values", tensor, argument.tensor.elements(),
             argument.tensor.type);
    }
    const int64_t element = bytes_for(tensor.type, 1);
    const int64_t skipped = (argument.flat ? tensor : argument.tensor).offset;
    if (skipped * bits_of(tensor.type) % 8 != 0)
      reject(argument.key, "is {}, which starts in the middle of a byte", tensor);
    const Buffer buffer = m.buffer + bytes_for(tensor.type, skipped);
    if (position(m, buffer) % element != 0)
      reject(argument.key, "must start at a multiple of its {}-byte elements", element);
    // A recurrent network's workspace is described as bytes, but holds f32.
    const bool holds_floats =
        argument.key == ANYDNN_ARG_WORKSPACE && compiled.candidate.problem->kind == primitive::kind::rnn;
    if (holds_floats && position(m, buffer) % sizeof(float) != 0)
      reject(argument.key, "must start at a multiple of {} bytes", sizeof(float));
    bound_.push_back({&argument, &m, buffer});
  }
  check_overlaps();

  const int64_t scratch = compiled.candidate.scratch_bytes;
  if (scratch > 0 && compiled.candidate.problem->attr.scratchpad == scratchpad_mode::user) {
    scratchpad_ = &find(given, ANYDNN_ARG_SCRATCHPAD, *pd.engine);
    if (scratchpad_->bytes < scratch)
      reject(ANYDNN_ARG_SCRATCHPAD, "has {} bytes, but needs {}", scratchpad_->bytes, scratch);
    check_scratchpad_is_apart(scratch);
  }
  if (pd.engine->settings().is_verbose()) report_ignored(compiled, given);
}

void Binding::check_scratchpad_is_apart(int64_t bytes) const {
  for (const Bound& bound : *this) {
    if (!in_one_space(*scratchpad_, *bound.memory)) continue;
    const auto start =
        static_cast<int64_t>(position(*scratchpad_, scratchpad_->buffer) - position(*bound.memory, bound.buffer));
    const Tensor& tensor = bound.argument->tensor;
    const bool is_near = start > -bytes && start < tensor.span_bytes();
    if (is_near && Footprint(tensor).intersects(start, start + bytes))
      reject(ANYDNN_ARG_SCRATCHPAD, "overlaps {}; its {} bytes must lie apart from every argument",
             argument_name(bound.argument->key), bytes);
  }
}

void Binding::check_overlaps() const {
  for (const Bound& output : *this) {
    if (!output.argument->written) continue;
    for (const Bound& other : *this) {
      if (&other == &output || !share_bytes(output, other) || is_in_place(output, other)) continue;
      reject(output.argument->key, "overlaps {}, which this primitive cannot do in place",
             argument_name(other.argument->key));
    }
  }
}

}  // namespace anydnn::impl
