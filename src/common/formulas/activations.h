// The eltwise and binary functions, named after their algorithms. This one text is C++, CUDA and OpenCL C, so that
// all backends agree. Its includer defines `real`, FUNC, and LITERAL(x) as the constant x of type `real`.
//
// NaN goes in, NaN comes out (except from comparisons), and infinities give the function's limit.

FUNC real clamp_keeping_nan(real x, real low, real high) { return x < low ? low : x > high ? high : x; }
// Computes x * gate for a gate that falls to 0 faster than x grows.
FUNC real gated(real x, real gate) { return gate == 0 ? 0 : x * gate; }
#ifndef RECIPROCAL
#define RECIPROCAL(x) (1 / (x))
#endif
FUNC real sigmoid(real x) { return RECIPROCAL(1 + exp(-x)); }
FUNC real softplus(real x) { return (x > 0 ? x : 0) + log1p(exp(-fabs(x))); }

FUNC real eltwise_relu(real x, real alpha, real beta) { return x < 0 ? gated(x, alpha) : x; }
FUNC real eltwise_tanh(real x, real alpha, real beta) { return tanh(x); }
FUNC real eltwise_elu(real x, real alpha, real beta) { return x > 0 ? x : alpha * expm1(x); }
FUNC real eltwise_square(real x, real alpha, real beta) { return x * x; }
FUNC real eltwise_abs(real x, real alpha, real beta) { return fabs(x); }
FUNC real eltwise_sqrt(real x, real alpha, real beta) { return sqrt(x); }
FUNC real eltwise_linear(real x, real alpha, real beta) { return fma(alpha, x, beta); }
FUNC real eltwise_soft_relu(real x, real alpha, real beta) { return softplus(alpha * x) / alpha; }
FUNC real eltwise_logistic(real x, real alpha, real beta) { return sigmoid(x); }
FUNC real eltwise_exp(real x, real alpha, real beta) { return exp(x); }
FUNC real eltwise_log(real x, real alpha, real beta) { return log(x); }
FUNC real eltwise_gelu_tanh(real x, real alpha, real beta) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative x.
  return gated(x, sigmoid(LITERAL(1.5957691216057308) * x * (1 + LITERAL(0.044715) * x * x)));
}
FUNC real eltwise_gelu_erf(real x, real alpha, real beta) {
  return gated(x, LITERAL(0.5) * erfc(LITERAL(-0.7071067811865476) * x));
}
FUNC real eltwise_swish(real x, real alpha, real beta) { return gated(x, sigmoid(alpha * x)); }
FUNC real eltwise_mish(real x, real alpha, real beta) { return gated(x, tanh(softplus(x))); }
FUNC real eltwise_clip(real x, real alpha, real beta) { return clamp_keeping_nan(x, alpha, beta); }
FUNC real eltwise_clip_v2(real x, real alpha, real beta) { return clamp_keeping_nan(x, alpha, beta); }
FUNC real eltwise_pow(real x, real alpha, real beta) { return alpha * pow(x, beta); }
FUNC real eltwise_sin(real x, real alpha, real beta) { return sin(x); }
FUNC real eltwise_cos(real x, real alpha, real beta) { return cos(x); }
FUNC real eltwise_round(real x, real alpha, real beta) { return rint(x); }
FUNC real eltwise_hardsigmoid(real x, real alpha, real beta) { return clamp_keeping_nan(fma(alpha, x, beta), 0, 1); }
FUNC real eltwise_hardswish(real x, real alpha, real beta) { return gated(x, eltwise_hardsigmoid(x, alpha, beta)); }

FUNC real binary_add(real x, real y) { return x + y; }
FUNC real binary_sub(real x, real y) { return x - y; }
FUNC real binary_mul(real x, real y) { return x * y; }
FUNC real binary_div(real x, real y) { return x / y; }
FUNC real binary_min(real x, real y) { return x < y || x != x ? x : y; }
FUNC real binary_max(real x, real y) { return x > y || x != x ? x : y; }
FUNC real binary_ge(real x, real y) { return x >= y ? 1 : 0; }
FUNC real binary_gt(real x, real y) { return x > y ? 1 : 0; }
FUNC real binary_le(real x, real y) { return x <= y ? 1 : 0; }
FUNC real binary_lt(real x, real y) { return x < y ? 1 : 0; }
FUNC real binary_eq(real x, real y) { return x == y ? 1 : 0; }
FUNC real binary_ne(real x, real y) { return x != y ? 1 : 0; }
