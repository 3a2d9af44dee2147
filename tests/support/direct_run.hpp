// Runs one plan on fixed inputs, without a descriptor or a ranking.
#pragma once

#include "common/core/nested.hpp"
#include "common/runtime/primitive_desc.hpp"
#include "support/support.hpp"

namespace anydnn::test {

inline std::shared_ptr<impl::Problem> problem_of(const primitive_desc& descriptor) {
  return descriptor.object()->current().problem->clone();
}

// Returns the values of each argument that the plan writes. The inputs are patterns, which depend only on the
// argument's key, and the outputs and the scratchpad start as poison.
inline std::map<int, std::vector<float>> run_directly(const impl::NestedOffer& offer, const engine& owner) {
  constexpr float kPoison = 111;
  impl::Device& device = owner.object()->home();
  impl::Args args;
  std::map<int, memory> memories;
  const std::vector<impl::Argument> arguments = offer.plan.problem->arguments();
  for (const impl::Argument& argument : arguments) {
    const memory::desc desc(argument.tensor);
    std::vector<float> values = pattern(desc, argument.key % 101);
    for (float& value : values) {
      if (!argument.read) value = kPoison;
      if (argument.read && argument.key == ANYDNN_ARG_VARIANCE) value = 2;
      if (argument.key == ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY) value = 0.5F;
      // Attention's backward pass takes the exponential of each score less this, so the scores must stay near it.
      if (argument.read && argument.key == ANYDNN_ARG_LOG_SUM_EXP) value = 12;
    }
    args.set(argument.id, (memories[argument.id] = make_memory(desc, owner, values)).object()->buffer);
  }
  const memory::desc bytes({offer.scratch.bytes() + 1}, dt::u8, tag::a);
  const memory scratch = make_memory(bytes, owner, std::vector(bytes.get_size(), 255.F));
  args.set_scratch(device, scratch.object()->buffer);

  const std::unique_ptr<impl::Queue> queue = device.make_queue();
  const impl::NestedPrimitive built(offer.plan, device);
  built.run(args, *queue);
  queue->wait();

  std::map<int, std::vector<float>> results;
  for (const impl::Argument& argument : arguments) {
    if (argument.written) results[argument.key] = values_of(memories[argument.id]);
  }
  return results;
}

}  // namespace anydnn::test
