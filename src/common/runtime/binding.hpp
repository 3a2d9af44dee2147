// Checks the memories of one execution against what the primitive expects, before anything is written.
#pragma once

#include <array>
#include <unordered_map>

#include "common/runtime/primitive_desc.hpp"

namespace anydnn::impl {

class Binding {
 public:
  Binding(const PrimitiveDesc& pd, const Compiled& compiled, const std::unordered_map<int, memory>& given);

  struct Bound {
    const Argument* argument;
    const Memory* memory;
    Buffer buffer;  // It points at the first element.
  };
  const Bound* begin() const { return bound_.begin(); }
  const Bound* end() const { return bound_.end(); }

  // Returns null unless the user owns the scratchpad and the primitive needs one.
  const Memory* scratchpad() const { return scratchpad_; }

 private:
  void check_overlaps() const;
  void check_scratchpad_is_apart(int64_t bytes) const;

  InlineVector<Bound, Args::kUsualCount> bound_;  // Arguments without elements are left out.
  const Memory* scratchpad_ = nullptr;
};

}  // namespace anydnn::impl
