// The steps of an epilogue, on vectors. common/formulas/activations.h and derivatives.h define what they compute.
#pragma once

#include "cpu/simd/math.hpp"

// Makes a function of the vectors x and y.
#define ANYDNN_FORMULA(expression) \
  [=]([[maybe_unused]] Vector x, [[maybe_unused]] Vector y) HWY_ATTR { return expression; }

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

HWY_INLINE Vector gated(Vector x, Vector gate) { return hn::IfThenZeroElse(gate == zeros(), x * gate); }
HWY_INLINE Vector leaky(Vector x, Vector slope) { return hn::IfThenElse(x < zeros(), gated(x, slope), x); }
HWY_INLINE Vector hard_sigmoid(Vector x, float alpha, float beta) {
  return clamp(exact_fma(alpha, x, splat(beta)), 0, 1);
}
HWY_INLINE Vector one_if(hn::Mask<decltype(kFloats)> holds) { return hn::IfThenElseZero(holds, splat(1)); }

// tanh(softplus(x)) is w / (w + 2) for w = e^x * (e^x + 2), and rounds to 1 long before w overflows.
HWY_INLINE Vector mish(Vector x) {
  const Vector e = exp(at_most(x, splat(20)));
  const Vector w = e * (e + splat(2));
  return gated(x, w / (w + splat(2)));
}

HWY_INLINE Vector power(Vector x, float exponent) {
  if (exponent == 0) return splat(1);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == -1) return splat(1) / x;
  if (exponent == 0.5F || exponent == -0.5F) {
    // Unlike a root, a power is positive at -0 and at -infinity.
    const Vector root = hn::Abs(hn::IfThenElse(x == splat(-HUGE_VALF), x, hn::Sqrt(x)));
    return exponent > 0 ? root : splat(1) / root;
  }
  if (exponent == -0.75F) return inverse_three_quarter_power(x);  // This is LRN's usual exponent.
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) lane = std::pow(lane, exponent);
  return load(lanes);
}

// A step reads its x from one matrix and writes its result to another, which may be the same.
struct Values {
  Floats from, to;
};

// Sets each result to formula(x, y).
template <class Formula>
HWY_NOINLINE void transform(const Values& values, const Floats y, Formula formula) {
  const Floats x = values.from;
  const Floats to = values.to;
  const int64_t y_column_step = y.columns == 1 ? 0 : 1;
  if (x.data != to.data) {
    for (int64_t r = 0; r < x.rows; ++r) {
      for (int64_t c = 0; c < x.columns; c += kLanes) {
        prefetch_stream(x.row(r) + c);
        prefetch_stream(to.row(r) + c);
        store(formula(load(x.row(r) + c), load(y.row(r) + c * y_column_step)), to.row(r) + c);
      }
    }
    return;
  }
  // The narrow tiles of a GEMM are walked down their columns, which makes for longer loops.
  const bool downwards = x.columns <= 4 * kLanes && x.rows * kLanes > x.columns;
  const int64_t vectors = (x.columns + kLanes - 1) / kLanes;
  const int64_t x_step = downwards ? x.stride : kLanes;
  const int64_t y_step = downwards ? y.stride : kLanes * y_column_step;
  for (int64_t line = 0; line < (downwards ? vectors : x.rows); ++line) {
    float* own = downwards ? x.data + line * kLanes : x.row(line);
    const float* others = downwards ? y.data + line * kLanes * y_column_step : y.row(line);
#pragma GCC unroll 2
    for (int64_t left = downwards ? x.rows : vectors; left > 0; --left, own += x_step, others += y_step) {
      store(formula(load(own), load(others)), own);
    }
  }
}

inline void apply_eltwise(algorithm alg, float alpha, float beta, const Values& values) {
#define ANYDNN_CASE(name, expression) \
  case algorithm::eltwise_##name: return transform(values, values.from, ANYDNN_FORMULA(expression))
  if (alg == algorithm::eltwise_relu && alpha == 0) {
    return transform(values, values.from, ANYDNN_FORMULA(at_least(x, zeros())));
  }
  switch (alg) {
    ANYDNN_CASE(relu, leaky(x, splat(alpha)));
    ANYDNN_CASE(tanh, tanh(x));
    ANYDNN_CASE(elu, hn::IfThenElse(x > zeros(), x, splat(alpha) * expm1(x)));
    ANYDNN_CASE(square, x * x);
    ANYDNN_CASE(abs, hn::Abs(x));
    ANYDNN_CASE(sqrt, hn::Sqrt(x));
    ANYDNN_CASE(linear, exact_fma(alpha, x, splat(beta)));
    ANYDNN_CASE(soft_relu, softplus(splat(alpha) * x) / splat(alpha));
    ANYDNN_CASE(logistic, sigmoid(x));
    ANYDNN_CASE(exp, exp(x));
    ANYDNN_CASE(log, log(x));
    ANYDNN_CASE(sin, sin(x));
    ANYDNN_CASE(cos, cos(x));
    ANYDNN_CASE(gelu_tanh, gated(x, sigmoid(splat(1.5957691216057308F) * x * fma(0.044715F, x * x, splat(1)))));
    ANYDNN_CASE(gelu_erf, gated(x, normal_integral(x)));
    ANYDNN_CASE(swish, gated(x, sigmoid(splat(alpha) * x)));
    ANYDNN_CASE(mish, mish(x));
    ANYDNN_CASE(clip, clamp(x, alpha, beta));
    ANYDNN_CASE(clip_v2, clamp(x, alpha, beta));
    ANYDNN_CASE(pow, splat(alpha) * power(x, beta));
    ANYDNN_CASE(round, kLanes == 1 ? splat(std::rint(hn::GetLane(x))) : hn::Round(x));
    ANYDNN_CASE(hardsigmoid, hard_sigmoid(x, alpha, beta));
    ANYDNN_CASE(hardswish, gated(x, hard_sigmoid(x, alpha, beta)));
    default: return;
  }
#undef ANYDNN_CASE
}

inline void apply_binary(algorithm alg, const Values& values, const Floats& others) {
#define ANYDNN_CASE(name, expression) \
  case algorithm::binary_##name: return transform(values, others, ANYDNN_FORMULA(expression))
  switch (alg) {
    ANYDNN_CASE(add, x + y);
    ANYDNN_CASE(sub, x - y);
    ANYDNN_CASE(mul, x * y);
    ANYDNN_CASE(div, x / y);
    ANYDNN_CASE(min, hn::IfThenElse(is_number(y), at_most(x, y), y));
    ANYDNN_CASE(max, hn::IfThenElse(is_number(y), at_least(x, y), y));
    ANYDNN_CASE(ge, one_if(x >= y));
    ANYDNN_CASE(gt, one_if(x > y));
    ANYDNN_CASE(le, one_if(x <= y));
    ANYDNN_CASE(lt, one_if(x < y));
    ANYDNN_CASE(eq, one_if(x == y));
    ANYDNN_CASE(ne, one_if(hn::Not(x == y)));
    default: return;
  }
#undef ANYDNN_CASE
}

HWY_INLINE Vector sigmoid_derivative(Vector x) {
  const Vector e = exp(hn::Neg(hn::Abs(x)));
  return e / ((splat(1) + e) * (splat(1) + e));
}
HWY_INLINE Vector if_between(Vector x, float low, float high, float value) {
  return hn::IfThenElseZero(hn::And(x > splat(low), x < splat(high)), splat(value));
}

HWY_INLINE Vector gelu_tanh_derivative(Vector x) {
  const Vector cubic = splat(0.044715F) * x * x;
  const Vector u = splat(1.5957691216057308F) * x;
  return sigmoid(fma(u, cubic, u)) + gated(u * fma(3, cubic, splat(1)), sigmoid_derivative(fma(u, cubic, u)));
}

// With e and w as in mish, the derivative of the gate is 4 * e * (e + 1) / (w + 2)^2.
HWY_INLINE Vector mish_derivative(Vector x) {
  x = at_most(x, splat(20));
  const Vector e = exp(x);
  const Vector w = e * (e + splat(2));
  const Vector inverse = splat(1) / (w + splat(2));
  return w * inverse + gated(x, splat(4) * fma(e, e, e) * inverse * inverse);
}

// Multiplies the values by the derivative at `data`.
inline void apply_derivative(algorithm alg, float alpha, float beta, const Values& values, const Floats& data) {
#define ANYDNN_CASE(name, expression) \
  case algorithm::eltwise_##name: return transform(values, data, ANYDNN_FORMULA(x * (expression)))
  switch (alg) {
    case algorithm::eltwise_relu_use_dst_for_bwd:
      ANYDNN_CASE(relu, hn::IfThenElse(y > zeros(), splat(1), splat(alpha)));
      ANYDNN_CASE(tanh, splat(4) * sigmoid_derivative(y + y));
      ANYDNN_CASE(tanh_use_dst_for_bwd, (splat(1) - y) * (splat(1) + y));
      ANYDNN_CASE(elu, hn::IfThenElse(y > zeros(), splat(1), splat(alpha) * exp(y)));
      ANYDNN_CASE(elu_use_dst_for_bwd, hn::IfThenElse(y > zeros(), splat(1), y + splat(alpha)));
      ANYDNN_CASE(square, y + y);
      ANYDNN_CASE(abs, one_if(y > zeros()) - one_if(y < zeros()));
      ANYDNN_CASE(sqrt, splat(0.5F) / hn::Sqrt(y));
      ANYDNN_CASE(sqrt_use_dst_for_bwd, splat(0.5F) / y);
      ANYDNN_CASE(soft_relu, sigmoid(splat(alpha) * y));
      ANYDNN_CASE(logistic, sigmoid_derivative(y));
      ANYDNN_CASE(logistic_use_dst_for_bwd, y * (splat(1) - y));
      ANYDNN_CASE(exp, exp(y));
      ANYDNN_CASE(log, splat(1) / y);
      ANYDNN_CASE(sin, cos(y));
      ANYDNN_CASE(cos, hn::Neg(sin(y)));
      ANYDNN_CASE(gelu_tanh, gelu_tanh_derivative(y));
      ANYDNN_CASE(gelu_erf, normal_integral(y) + gated(y, splat(0.3989422804014327F) * exp(splat(-0.5F) * y * y)));
      ANYDNN_CASE(swish, sigmoid(splat(alpha) * y) + gated(splat(alpha) * y, sigmoid_derivative(splat(alpha) * y)));
      ANYDNN_CASE(mish, mish_derivative(y));
      ANYDNN_CASE(clip, one_if(hn::And(y > splat(alpha), y <= splat(beta))));
    case algorithm::eltwise_clip_v2_use_dst_for_bwd:
      ANYDNN_CASE(clip_v2, if_between(y, alpha, beta, 1));
      ANYDNN_CASE(pow, beta == 0 ? zeros() : splat(alpha * beta) * power(y, beta - 1));
      ANYDNN_CASE(hardsigmoid, if_between(exact_fma(alpha, y, splat(beta)), 0, 1, alpha));
      ANYDNN_CASE(hardswish,
                  hard_sigmoid(y, alpha, beta) + gated(y, if_between(exact_fma(alpha, y, splat(beta)), 0, 1, alpha)));
    case algorithm::eltwise_exp_use_dst_for_bwd: return apply_binary(algorithm::binary_mul, values, data);
    default: return apply_eltwise(algorithm::eltwise_linear, alg == algorithm::eltwise_linear ? alpha : 0, 0, values);
  }
#undef ANYDNN_CASE
}

// Sets each result to formula(x, y, z).
template <class Formula>
HWY_NOINLINE void transform(const Values& values, const Floats y, const Floats z, Formula formula) {
  const Floats x = values.from;
  const Floats to = values.to;
  for (int64_t r = 0; r < x.rows; ++r) {
    for (int64_t c = 0; c < x.columns; c += kLanes)
      store(formula(load(x.row(r) + c), load(y.row(r) + c), load(z.row(r) + c)), to.row(r) + c);
  }
}

inline void apply_into(const Step& step, const Floats& x_values, const Floats& others, const Floats& conditions,
                       const Floats& to) {
  const Values values{x_values, to};
  const float alpha = step.alpha;
  const float beta = step.beta;
  switch (step.kind) {
    case Step::Kind::eltwise: return apply_eltwise(step.alg, alpha, beta, values);
    case Step::Kind::binary: return apply_binary(step.alg, values, others);
    case Step::Kind::select:
      return transform(values, others, conditions,
                       [](Vector x, Vector y, Vector z) HWY_ATTR { return hn::IfThenElse(z == zeros(), y, x); });
    case Step::Kind::prelu_derivative:
      return transform(values, others, conditions,
                       [](Vector x, Vector y, Vector z) HWY_ATTR { return hn::IfThenElse(z > zeros(), x, x * y); });
    case Step::Kind::sum: return transform(values, others, ANYDNN_FORMULA(exact_fma(alpha, y - splat(beta), x)));
    case Step::Kind::derivative: return apply_derivative(step.alg, alpha, beta, values, others);
    case Step::Kind::prelu: return transform(values, others, ANYDNN_FORMULA(leaky(x, y)));
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
