// Keeps a matrix of long f32 sums accurate, by carrying them into totals after every kSumBlock terms.
#pragma once

#include <algorithm>

#include "common/util/arithmetic.hpp"
#include "cpu/simd/kernels.hpp"

namespace anydnn::impl::cpu {

class LongSums {
 public:
  // Returns the floats of room for the totals of a matrix that has `floats`, and whose sums have so many terms.
  static int64_t room(int64_t terms, int64_t floats) { return terms > kLongestChain ? floats : 0; }

  // `totals` is laid out like `sums`. If it is null, the sums are short and nothing is done.
  LongSums(const Kernels& kernels, const Floats& sums, float* totals) : kernels_(kernels), sums_(sums), totals_(sums) {
    totals_.data = totals;
    for (int64_t r = 0; r < sums.rows && totals != nullptr; ++r) std::fill_n(totals_.row(r), sums.columns, 0.F);
  }

  // Call it after so many more terms have been added to each sum.
  void count(int64_t terms) {
    pending_ += terms;
    if (totals_.data == nullptr || pending_ < kSumBlock) return;
    kernels_.carry(sums_, totals_);
    pending_ = 0;
  }
  // Makes the sums whole again.
  void finish() const {
    if (totals_.data != nullptr) kernels_.combine(algorithm::binary_add, sums_, totals_);
  }

 private:
  const Kernels& kernels_;
  Floats sums_, totals_;
  int64_t pending_ = 0;
};

}  // namespace anydnn::impl::cpu
