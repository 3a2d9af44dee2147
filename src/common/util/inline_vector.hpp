#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace anydnn::impl {

// A list of trivial values that allocates only beyond kInline of them. Execution is timed in nanoseconds, so the unused
// places are neither initialised nor copied.
template <class T, size_t kInline>
class InlineVector {
 public:
  InlineVector() {}  // NOLINT(*-use-equals-default): a defaulted one would let {} clear the array.
  InlineVector(const InlineVector& other) { *this = other; }
  InlineVector& operator=(const InlineVector& other) {
    if (this == &other) return *this;
    size_ = other.size_;
    spilled_ = other.spilled_;
    if (size_ <= kInline) std::copy_n(other.inline_.begin(), size_, inline_.begin());
    return *this;
  }

  void push_back(const T& value) {
    if (size_ == kInline) spilled_.assign(inline_.begin(), inline_.end());
    size_ < kInline ? static_cast<void>(inline_[size_] = value) : spilled_.push_back(value);
    ++size_;
  }
  T* begin() { return size_ <= kInline ? inline_.data() : spilled_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return size_ <= kInline ? inline_.data() : spilled_.data(); }
  const T* end() const { return begin() + size_; }

 private:
  std::array<T, kInline> inline_;
  std::vector<T> spilled_;
  size_t size_ = 0;
};

}  // namespace anydnn::impl
