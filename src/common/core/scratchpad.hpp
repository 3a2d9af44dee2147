// Temporary memory is booked while planning, and granted at execution through Args.
#pragma once

#include <cstdint>

#include "common/tensor/tensor.hpp"
#include "common/util/arithmetic.hpp"

namespace anydnn::impl {

// A Slot is a booking, which the plan keeps. Its contents never survive an execution.
struct Slot {
  int64_t offset = 0;
};

class ScratchLedger {
 public:
  static constexpr int64_t kAlignment = 256;

  Slot book(int64_t count, int64_t element_bytes) {
    const Slot slot{round_up(end_, kAlignment)};
    end_ = checked_size(count, element_bytes, slot.offset, "the scratchpad");
    return slot;
  }
  Slot book(const Tensor& tensor) { return book(tensor.span_bytes(), 1); }
  // Books a range for the slots of another ledger, such as a nested primitive's.
  Slot book(const ScratchLedger& nested) { return nested.end_ == 0 ? Slot() : book(nested.end_, 1); }
  template <class T>
  Slot book(int64_t count) {
    return book(count, sizeof(T));
  }

  // Returns what a limit on the whole scratchpad leaves for a range that is booked next.
  size_t rest_of(size_t limit) const {
    return limit == SIZE_MAX ? limit : limit - std::min<size_t>(limit, round_up(end_, kAlignment));
  }

  // Returns the size, with room to align any pointer that the user brings.
  int64_t bytes() const { return end_ == 0 ? 0 : end_ + kAlignment; }

 private:
  int64_t end_ = 0;
};

}  // namespace anydnn::impl
