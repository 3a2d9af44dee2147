#pragma once

#include <cstdint>

#include "common/util/error.hpp"

namespace anydnn::impl {

// No tensor or scratchpad is larger, so products and sums of a few checked sizes cannot overflow.
constexpr int64_t kMaxSize = int64_t{1} << 48;
constexpr int64_t kMaxInt32 = 0x7fffffff;

// An f32 sum of up to kLongestChain terms of one sign stays within 0.01%, however its roundings fall. Longer sums go in
// blocks of kSumBlock terms. The GPUs have the same two numbers in long_sums.h.
constexpr int64_t kLongestChain = 4096;
constexpr int64_t kSumBlock = 1024;

constexpr int64_t div_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return div_up(value, multiple) * multiple; }

// Returns a * b + c for values that are not negative. `what` names the result if it passes kMaxSize.
inline int64_t checked_size(int64_t a, int64_t b, int64_t c, const char* what) {
  int64_t result = 0;
  const bool overflow = __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  require(!overflow && result <= kMaxSize, "{} is too large: the limit is 2^48", what);
  return result;
}

}  // namespace anydnn::impl
