#include "check/interval.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bench {
namespace {

using enum anydnn::algorithm;

double softplus(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }
// A gate of 0 silences even an infinite x.
double times_gate(double x, double gate) { return gate == 0 && !std::isnan(x) ? 0 : x * gate; }

double exact_eltwise(anydnn::algorithm alg, double x, double alpha, double beta) {
  if (std::isnan(x) && alg != eltwise_pow) return x;
  switch (alg) {
    case eltwise_relu:
    case eltwise_relu_use_dst_for_bwd: return x >= 0 ? x : times_gate(x, alpha);
    case eltwise_tanh:
    case eltwise_tanh_use_dst_for_bwd: return std::tanh(x);
    case eltwise_elu:
    case eltwise_elu_use_dst_for_bwd: return x > 0 ? x : alpha * std::expm1(x);
    case eltwise_sqrt:
    case eltwise_sqrt_use_dst_for_bwd: return std::sqrt(x);
    case eltwise_logistic:
    case eltwise_logistic_use_dst_for_bwd: return 1 / (1 + std::exp(-x));
    case eltwise_exp:
    case eltwise_exp_use_dst_for_bwd: return std::exp(x);
    case eltwise_square: return x * x;
    case eltwise_abs: return std::fabs(x);
    case eltwise_linear: return alpha * x + beta;
    case eltwise_soft_relu: return softplus(alpha * x) / alpha;
    case eltwise_log: return std::log(x);
    case eltwise_sin: return std::sin(x);
    case eltwise_cos: return std::cos(x);
    case eltwise_gelu_tanh:
      return times_gate(x, 1 / (1 + std::exp(-2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))));
    case eltwise_gelu_erf: return times_gate(x, std::erfc(-x / std::numbers::sqrt2) / 2);
    case eltwise_swish: return times_gate(x, 1 / (1 + std::exp(-alpha * x)));
    case eltwise_mish: return times_gate(x, std::tanh(softplus(x)));
    case eltwise_pow: return alpha * std::pow(x, beta);
    case eltwise_round: return std::rint(x);
    case eltwise_hardsigmoid: return std::clamp(alpha * x + beta, 0., 1.);
    case eltwise_hardswish: return times_gate(x, std::clamp(alpha * x + beta, 0., 1.));
    default: return std::clamp(x, alpha, beta);
  }
}

// The gated functions dip below 0 before they rise.
double turning_point(anydnn::algorithm alg, double alpha, double beta) {
  switch (alg) {
    case eltwise_gelu_tanh: return -0.75246142;
    case eltwise_gelu_erf: return -0.75179152;
    case eltwise_mish: return -1.19243121;
    case eltwise_swish: return -1.27846454 / alpha;
    case eltwise_hardswish: return std::clamp(beta / 2, 0., 1.) / alpha - beta / alpha;
    default: return 0;
  }
}

// The relative error allowed to an f32 evaluation, beyond one rounding.
double eltwise_tolerance(anydnn::algorithm alg, double x, double alpha) {
  constexpr double kFewUlps = 3e-6;
  switch (alg) {
    case eltwise_relu:
    case eltwise_relu_use_dst_for_bwd:
    case eltwise_square:
    case eltwise_abs:
    case eltwise_linear:
    case eltwise_round:
    case eltwise_hardsigmoid:
    case eltwise_clip:
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd: return 0;
    // The argument of an exponential is rounded, and the result's error grows with it until it underflows.
    case eltwise_gelu_tanh:
    case eltwise_gelu_erf: return kFewUlps + (x < 0 ? 3e-7 * std::min(x * x, 200.) : 0);
    case eltwise_swish:
    case eltwise_soft_relu: return kFewUlps + 1e-7 * std::min(std::fabs(alpha * x), 100.);
    default: return kFewUlps;
  }
}

double exact_binary(anydnn::algorithm alg, double x, double y) {
  switch (alg) {
    case binary_add: return x + y;
    case binary_sub: return x - y;
    case binary_mul: return x * y;
    case binary_div: return x / y;
    case binary_min: return std::isunordered(x, y) ? NAN : std::min(x, y);
    case binary_max: return std::isunordered(x, y) ? NAN : std::max(x, y);
    case binary_ge: return x >= y ? 1 : 0;
    case binary_gt: return x > y ? 1 : 0;
    case binary_le: return x <= y ? 1 : 0;
    case binary_lt: return x < y ? 1 : 0;
    case binary_eq: return x == y ? 1 : 0;
    default: return x != y ? 1 : 0;
  }
}

// The values of f over x, from its ends and from `turn`, the one point between them where f may turn or jump.
// They come rounded to f32 and not, since the next operation may be fused with this one.
template <class Function>
Interval image(Interval x, double turn, double tolerance, Function f) {
  const Interval anything(NAN, 0);
  if (std::isnan(x.low) != std::isnan(x.high)) return anything;
  const double first = f(x.low);
  const bool is_point = !(x.low < x.high);
  const double last = is_point ? first : f(x.high);
  const double middle = x.low < turn && turn < x.high ? f(turn) : first;
  if (std::isnan(first) || std::isnan(middle) || std::isnan(last)) {
    return std::isnan(first) && std::isnan(middle) && std::isnan(last) ? Interval(NAN) : anything;
  }
  Interval y(std::min({first, middle, last}), std::max({first, middle, last}));
  constexpr double kUnderflow = 1e-30;
  if (tolerance > 0 && std::isfinite(y.low)) y.low -= tolerance * std::fabs(y.low) + kUnderflow;
  if (tolerance > 0 && std::isfinite(y.high)) y.high += tolerance * std::fabs(y.high) + kUnderflow;
  return {std::min<double>(y.low, static_cast<float>(y.low)), std::max<double>(y.high, static_cast<float>(y.high))};
}

}  // namespace

Interval Interval::widened(double error) const {
  return std::isfinite(low) && std::isfinite(high) ? Interval(low - error, high + error) : *this;
}

bool Interval::admits(double value) const {
  if (std::isnan(low) || std::isnan(high)) return std::isnan(low) != std::isnan(high) || std::isnan(value);
  return low <= value && value <= high;
}

Interval eltwise(anydnn::algorithm alg, Interval x, double alpha, double beta) {
  if (alg == eltwise_pow && beta < 0 && x.low < x.high && x.low <= 0 && x.high >= 0) return {NAN, 0};  // around a pole
  if (alg == eltwise_sin || alg == eltwise_cos) {  // Neither is steeper than 1.
    const double width = x.low == x.high ? 0 : x.high - x.low;
    if (std::isnan(x.low) != std::isnan(x.high)) return x;
    return Interval(exact_eltwise(alg, x.low, alpha, beta)).widened(width + 3e-7);
  }
  return image(x, turning_point(alg, alpha, beta), eltwise_tolerance(alg, x.low, alpha),
               [&](double v) { return exact_eltwise(alg, v, alpha, beta); });
}

Interval binary(anydnn::algorithm alg, Interval x, double y) {
  int exponent = 0;
  const bool inexact = alg == binary_div && std::fabs(std::frexp(y, &exponent)) != 0.5;  // OpenCL's may be 2.5 ulp off
  const double turn = alg == binary_eq || alg == binary_ne ? y : 0;
  return image(x, turn, inexact ? 3e-7 : 0, [&](double v) { return exact_binary(alg, v, y); });
}

}  // namespace bench
