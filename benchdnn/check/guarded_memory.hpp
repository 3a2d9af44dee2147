// A memory between two guard zones. It starts full of poison, which is NaN in the floating-point types, so that
// elements that were never written, stray writes and stray reads all show.
#pragma once

#include "check/host_tensor.hpp"

namespace bench {

class GuardedMemory {
 public:
  // The tensor starts `offset` elements past a well-aligned address.
  GuardedMemory(const anydnn::engine& engine, const anydnn::memory::desc& desc, int64_t offset);

  const anydnn::memory& memory() const { return view_; }

  // Poisons everything, and then writes the values, if there are any, and the zeros of their padding.
  void reset(const HostTensor* values = nullptr) const;

  struct Contents {
    HostTensor values;
    std::string damage;  // empty if guards and gaps are untouched and the padding is zero
  };
  Contents read() const;
  std::vector<std::byte> bytes() const;
  // For a scratchpad, whose inside is anyone's.
  bool has_intact_guards() const;

 private:
  std::byte poison() const;

  anydnn::memory::desc desc_;
  size_t start_;
  anydnn::memory whole_;
  anydnn::memory view_;
};

// Returns the offset of each element in a layout, in row-major order.
std::vector<int64_t> offsets_in(const anydnn::memory::desc& desc);

}  // namespace bench
