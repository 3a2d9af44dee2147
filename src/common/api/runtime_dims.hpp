// Run-time dimensions: an execution describes the problem again with the sizes that it brings. The engine caches its
// rankings, so sizes that have been seen cost only the lookup.
#pragma once

#include <span>

#include "common/runtime/primitive_desc.hpp"

namespace anydnn::impl {

// This key stands for the dst of a backward pass's hint. An execution has none, since its layouts are all known.
constexpr int kHintDst = 0;

// A Description holds what may differ between a descriptor's constructor and an execution.
class Description {
 public:
  struct Entry {
    int key;
    memory::desc desc;
  };
  Description(std::span<const Entry> tensors, const primitive_attr& attributes) : attr(attributes), tensors_(tensors) {}

  // A key that is absent gives the empty descriptor.
  const memory::desc& operator[](int key) const;

  const primitive_attr& attr;

 private:
  std::span<const Entry> tensors_;
};

inline memory::desc dst_of(const primitive_desc& hint) { return hint ? hint.dst_desc() : memory::desc(); }

// Returns a tensor that is like the forward pass's dst. It may be `any` if the hint has one.
inline Tensor given_beside_hint(const memory::desc& descriptor, const char* name, const memory::desc& hints_dst) {
  return hints_dst ? given_like(descriptor, name, hints_dst.tensor(), "the hint's dst")
                   : given_tensor(descriptor, name, false);
}

// This is `choose` for a primitive that takes run-time dimensions. `validate` takes a Description, and outlives the
// constructor, so it must capture by value.
template <class Validate>
std::shared_ptr<PrimitiveDesc> choose_for_any_size(const engine& owner, bool allow_empty,
                                                   std::initializer_list<Description::Entry> tensors,
                                                   const primitive_attr& attr, Validate validate) {
  auto describe = [validate = std::move(validate)](const Description& given) {
    auto problem = validate(given);
    as_problem(problem).takes_runtime_dims = true;
    return problem;
  };
  std::shared_ptr<PrimitiveDesc> pd = choose(owner, allow_empty, [&] { return describe({tensors, attr}); });
  if (!pd) return pd;
  guarded([&] {
    pd->describe_again = [describe = std::move(describe)](Engine& engine, const Description& given) {
      return engine.decide(as_problem(describe(given)));
    };
  });
  return pd;
}

// For a descriptor with run-time dimensions, it gives the one for the sizes of these arguments.
PrimitiveDesc with_sizes_of(const PrimitiveDesc& described, const std::unordered_map<int, memory>& given);

}  // namespace anydnn::impl
