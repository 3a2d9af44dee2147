// Values with a bound on their error, for references that sum.
#pragma once

#include <cmath>

#include "check/interval.hpp"

namespace bench {

// A value, and how far from it a right implementation may be.
struct Estimate {
  double value = 0;
  double error = 0;

  Interval interval() const { return Interval(value).widened(error); }
};

// A sum in f32, in any order. Its rounding is a share of its largest partial sums.
class Sum {
 public:
  void add(const Estimate& term) {
    total_ += term.value;
    squares_ += term.value * term.value;
    inherited_ += term.error;
    ++count_;
  }
  Estimate total() const {
    return {total_, inherited_ + 0x1p-23 * (4 + std::sqrt(count_)) * (std::fabs(total_) + 4 * std::sqrt(squares_))};
  }
  Estimate mean() const { return {total_ / count_, total().error / count_}; }

 private:
  double total_ = 0, squares_ = 0, inherited_ = 0, count_ = 0;
};

}  // namespace bench
