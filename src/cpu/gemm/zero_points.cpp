#include "cpu/gemm/zero_points.hpp"

#include <algorithm>

#include "cpu/runtime/elements.hpp"

namespace anydnn::impl::cpu {

ANYDNN_DECLARE_IMPL(ref_conv)

namespace {

// Returns the largest distance from a zero point to a byte.
double reach(DataType type, int64_t zero) {
  const double low = lowest_value(type) - static_cast<double>(zero);
  return std::max(-low, low + 255);
}

double reach(DataType type, const Operand& zeros, const Args& args) {
  double largest = reach(type, zero_point(zeros, args));
  for (int64_t c = 1; c < zeros.tensor.elements(); ++c) {
    largest = std::max(largest, reach(type, zero_point(zeros, args, c)));
  }
  return largest;
}

double terms(const ConvProblem& p) { return static_cast<double>(p.group_ic() * p.window.taps()); }

}  // namespace

int64_t zero_point(const Operand& operand, const Args& args, int64_t index) {
  if (!operand) return 0;
  return static_cast<int64_t>(
      load(operand.tensor.type, args[operand.arg].as(), operand.tensor.elements() > 1 ? index : 0));
}

std::optional<Decline> ExactnessGuard::check(const ConvProblem& problem, double limit) {
  if (!problem.is_integer()) return {};
  const double most = std::floor(limit / (reach(problem.src.type, 0) * reach(problem.weights.type, 0)));
  if (terms(problem) <= most) return {};
  return decline("a sum has {} terms; it is exact for up to {}", terms(problem), most);
}

ExactnessGuard::ExactnessGuard(const ConvProblem& problem, double limit, Device& device)
    : ExactnessGuard(problem, limit, problem, ref_conv(), device) {}

ExactnessGuard::ExactnessGuard(const ConvProblem& problem, double limit, const Problem& whole,
                               const Implementation& reference, Device& device)
    : p_(problem), limit_(limit) {
  if (!problem.src_zero_point && !problem.weights_zero_point) return;
  reference_.emplace(plan_nested(reference, whole, PlanContext(device)).offers.at(0).plan, device);
}

bool ExactnessGuard::took_over(const Args& args, Queue& queue) const {
  if (!reference_) return false;
  const double src = reach(p_.src.type, p_.src_zero_point, args);
  const double weights = reach(p_.weights.type, p_.weights_zero_point, args);
  if (std::max(src, weights) <= INT16_MAX && src * weights * terms(p_) <= limit_) return false;
  reference_->run(args, queue);
  return true;
}

}  // namespace anydnn::impl::cpu
