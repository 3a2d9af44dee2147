// The reference's arithmetic. A value is the interval of the results that a right implementation may give, so a test
// is exact wherever the arithmetic is, and errors grow through a post-op chain only as far as they can.
#pragma once

#include <anydnn/anydnn.hpp>

namespace bench {

// NaN at both ends asks for NaN. NaN at one end admits anything, as for the root of a value that may be negative.
struct Interval {
  Interval(double exact = 0) : low(exact), high(exact) {}
  Interval(double from, double to) : low(from), high(to) {}

  // Wider by `error` on each side.
  Interval widened(double error) const;
  bool admits(double value) const;

  double low;
  double high;
};

Interval eltwise(anydnn::algorithm alg, Interval x, double alpha, double beta);
Interval binary(anydnn::algorithm alg, Interval x, double y);

}  // namespace bench
