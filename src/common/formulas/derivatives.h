// The derivatives of the functions in activations.h, in the same language. They take the function's input, except that
// those named use_dst_for_bwd take its result.
#include "common/formulas/activations.h"

#define DERIVATIVE(name) FUNC real eltwise_##name##_derivative(real x, real alpha, real beta)

// The derivative of sigmoid, without the cancellation of s * (1 - s).
FUNC real sigmoid_derivative(real x) { return sigmoid(x) * sigmoid(-x); }

DERIVATIVE(relu) { return x > 0 ? 1 : alpha; }
DERIVATIVE(tanh) { return 4 * sigmoid_derivative(2 * x); }
DERIVATIVE(elu) { return x > 0 ? 1 : alpha * exp(x); }
DERIVATIVE(square) { return 2 * x; }
DERIVATIVE(abs) { return x > 0 ? 1 : x < 0 ? -1 : 0; }
DERIVATIVE(sqrt) { return LITERAL(0.5) / sqrt(x); }
DERIVATIVE(linear) { return alpha; }
DERIVATIVE(soft_relu) { return sigmoid(alpha * x); }
DERIVATIVE(logistic) { return sigmoid_derivative(x); }
DERIVATIVE(exp) { return exp(x); }
DERIVATIVE(log) { return 1 / x; }
DERIVATIVE(gelu_tanh) {
  const real cubic = LITERAL(0.044715) * x * x;
  const real u = LITERAL(1.5957691216057308) * x;
  return sigmoid(u * (1 + cubic)) + gated(u * (1 + 3 * cubic), sigmoid_derivative(u * (1 + cubic)));
}
DERIVATIVE(gelu_erf) {
  return LITERAL(0.5) * erfc(LITERAL(-0.7071067811865476) * x) +
         gated(x, LITERAL(0.3989422804014327) * exp(LITERAL(-0.5) * x * x));
}
DERIVATIVE(swish) { return sigmoid(alpha * x) + gated(alpha * x, sigmoid_derivative(alpha * x)); }
DERIVATIVE(mish) { return tanh(softplus(x)) + gated(x, 4 * sigmoid_derivative(2 * softplus(x)) * sigmoid(x)); }
DERIVATIVE(clip) { return alpha < x && x <= beta ? 1 : 0; }
DERIVATIVE(clip_v2) { return alpha < x && x < beta ? 1 : 0; }
DERIVATIVE(pow) { return beta == 0 ? 0 : alpha * beta * pow(x, beta - 1); }
DERIVATIVE(sin) { return cos(x); }
DERIVATIVE(cos) { return -sin(x); }
DERIVATIVE(round) { return 0; }
DERIVATIVE(hardsigmoid) { return fma(alpha, x, beta) > 0 && fma(alpha, x, beta) < 1 ? alpha : 0; }
DERIVATIVE(hardswish) {
  return eltwise_hardsigmoid(x, alpha, beta) + gated(x, eltwise_hardsigmoid_derivative(x, alpha, beta));
}

DERIVATIVE(relu_use_dst_for_bwd) { return x > 0 ? 1 : alpha; }
DERIVATIVE(tanh_use_dst_for_bwd) { return (1 - x) * (1 + x); }
DERIVATIVE(elu_use_dst_for_bwd) { return x > 0 ? 1 : x + alpha; }
DERIVATIVE(sqrt_use_dst_for_bwd) { return LITERAL(0.5) / x; }
DERIVATIVE(logistic_use_dst_for_bwd) { return x * (1 - x); }
DERIVATIVE(exp_use_dst_for_bwd) { return x; }
DERIVATIVE(clip_v2_use_dst_for_bwd) { return alpha < x && x < beta ? 1 : 0; }
