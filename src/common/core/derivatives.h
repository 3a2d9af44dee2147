// The derivatives of the functions in activations.h, in the same language. They take the function's input, except that
// those named use_dst_for_bwd take its result.
#include "common/core/activations.h"

#define SLOPE(name) FUNC real eltwise_##name##_slope(real x, real alpha, real beta)

// The derivative of sigmoid, without the cancellation of s * (1 - s).
FUNC real sigmoid_slope(real x) { return sigmoid(x) * sigmoid(-x); }

SLOPE(relu) { return x > 0 ? 1 : alpha; }
SLOPE(tanh) { return 4 * sigmoid_slope(2 * x); }
SLOPE(elu) { return x > 0 ? 1 : alpha * exp(x); }
SLOPE(square) { return 2 * x; }
SLOPE(abs) { return x > 0 ? 1 : x < 0 ? -1 : 0; }
SLOPE(sqrt) { return LITERAL(0.5) / sqrt(x); }
SLOPE(linear) { return alpha; }
SLOPE(soft_relu) { return sigmoid(alpha * x); }
SLOPE(logistic) { return sigmoid_slope(x); }
SLOPE(exp) { return exp(x); }
SLOPE(log) { return 1 / x; }
SLOPE(gelu_tanh) {
  const real cubic = LITERAL(0.044715) * x * x;
  const real u = LITERAL(1.5957691216057308) * x;
  return sigmoid(u * (1 + cubic)) + gated(u * (1 + 3 * cubic), sigmoid_slope(u * (1 + cubic)));
}
SLOPE(gelu_erf) {
  return LITERAL(0.5) * erfc(LITERAL(-0.7071067811865476) * x) +
         gated(x, LITERAL(0.3989422804014327) * exp(LITERAL(-0.5) * x * x));
}
SLOPE(swish) { return sigmoid(alpha * x) + gated(alpha * x, sigmoid_slope(alpha * x)); }
SLOPE(mish) { return tanh(softplus(x)) + gated(x, 4 * sigmoid_slope(2 * softplus(x)) * sigmoid(x)); }
SLOPE(clip) { return alpha < x && x <= beta ? 1 : 0; }
SLOPE(clip_v2) { return alpha < x && x < beta ? 1 : 0; }
SLOPE(pow) { return beta == 0 ? 0 : alpha * beta * pow(x, beta - 1); }
SLOPE(round) { return 0; }
SLOPE(hardsigmoid) { return fma(alpha, x, beta) > 0 && fma(alpha, x, beta) < 1 ? alpha : 0; }
SLOPE(hardswish) { return eltwise_hardsigmoid(x, alpha, beta) + gated(x, eltwise_hardsigmoid_slope(x, alpha, beta)); }

SLOPE(relu_use_dst_for_bwd) { return x > 0 ? 1 : alpha; }
SLOPE(tanh_use_dst_for_bwd) { return (1 - x) * (1 + x); }
SLOPE(elu_use_dst_for_bwd) { return x > 0 ? 1 : x + alpha; }
SLOPE(sqrt_use_dst_for_bwd) { return LITERAL(0.5) / x; }
SLOPE(logistic_use_dst_for_bwd) { return x * (1 - x); }
SLOPE(exp_use_dst_for_bwd) { return x; }
SLOPE(clip_v2_use_dst_for_bwd) { return alpha < x && x < beta ? 1 : 0; }
