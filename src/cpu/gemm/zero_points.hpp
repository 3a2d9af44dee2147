// The zero points of an integer convolution, which arrive only at execution.
#pragma once

#include <memory>
#include <optional>

#include "common/core/nested.hpp"
#include "common/problems/conv.hpp"

namespace anydnn::impl::cpu {

// Returns the zero point of a channel, or of a matmul's row. It is 0 if the operand is absent.
int64_t zero_point(const Operand& operand, const Args& args, int64_t index = 0);

// Keeps integer sums exact. The kernels subtract zero points in 16 bits and have room for sums up to some limit, which
// zero points far outside the range of a byte could pass. Such an execution goes to the reference.
class ExactnessGuard {
 public:
  // Declines if the sums might pass the limit even with zero points of 0.
  static std::optional<Decline> check(const ConvProblem& problem, double limit);

  ExactnessGuard(const ConvProblem& problem, double limit, Device& device);
  // This form is for a `whole` that is made of such convolutions, and has another reference.
  ExactnessGuard(const ConvProblem& problem, double limit, const Problem& whole, const Implementation& reference,
                 Device& device);
  // Runs the reference if the zero points require it, and tells whether it did.
  bool took_over(const Args& args, Queue& queue) const;

 private:
  const ConvProblem& p_;
  double limit_;
  std::optional<NestedPrimitive> reference_;
};

}  // namespace anydnn::impl::cpu
