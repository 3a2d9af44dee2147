// --eltwise
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "check/parallel.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using enum anydnn::algorithm;

// The derivative where it is piecewise linear, and so exact in f32. `v` is the input, or the result if the algorithm
// says so.
std::optional<float> exact_derivative(anydnn::algorithm alg, float v, float alpha, float beta) {
  const float ramp = std::fma(alpha, v, beta);
  switch (alg) {
    case eltwise_relu:
    case eltwise_relu_use_dst_for_bwd: return v > 0 ? 1 : alpha;
    case eltwise_elu_use_dst_for_bwd: return v > 0 ? 1 : v + alpha;
    case eltwise_exp_use_dst_for_bwd: return v;
    case eltwise_square: return 2 * v;
    case eltwise_abs: return (v > 0 ? 1.F : 0.F) - (v < 0 ? 1.F : 0.F);
    case eltwise_linear: return alpha;
    case eltwise_round: return 0.F;
    case eltwise_clip: return v > alpha && v <= beta ? 1.F : 0.F;
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd: return v > alpha && v < beta ? 1.F : 0.F;
    case eltwise_hardsigmoid: return ramp > 0 && ramp < 1 ? alpha : 0;
    default: return {};
  }
}

// The other derivatives, as two terms that may cancel.
std::pair<double, double> derivative_terms(anydnn::algorithm alg, double v, double alpha, double beta) {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto sech_squared = [](double x) { return std::pow(std::cosh(x), -2); };
  // Of v * gate, where the gate's derivative falls to 0 faster than v grows.
  const auto gated = [&](double gate, double slope) { return std::pair(gate, slope == 0 ? 0 : v * slope); };
  switch (alg) {
    case eltwise_tanh: return {sech_squared(v), 0};
    case eltwise_tanh_use_dst_for_bwd: return {1, -v * v};
    case eltwise_elu: return {v > 0 ? 1 : alpha * std::exp(v), 0};
    case eltwise_sqrt: return {0.5 / std::sqrt(v), 0};
    case eltwise_sqrt_use_dst_for_bwd: return {0.5 / v, 0};
    case eltwise_soft_relu: return {logistic(alpha * v), 0};
    case eltwise_logistic: return {sech_squared(v / 2) / 4, 0};
    case eltwise_logistic_use_dst_for_bwd: return {v, -v * v};
    case eltwise_exp: return {std::exp(v), 0};
    case eltwise_log: return {1 / v, 0};
    case eltwise_sin: return {std::cos(v), 0};
    case eltwise_cos: return {-std::sin(v), 0};
    case eltwise_pow: return {beta == 0 ? 0 : alpha * beta * std::pow(v, beta - 1), 0};
    case eltwise_swish: return gated(logistic(alpha * v), alpha * sech_squared(alpha * v / 2) / 4);
    case eltwise_gelu_erf:
      return gated(std::erfc(-v / std::numbers::sqrt2) / 2, std::exp(-v * v / 2) / std::sqrt(2 * std::numbers::pi));
    case eltwise_gelu_tanh: {
      const double root = std::sqrt(2 / std::numbers::pi);
      const double x = std::clamp(v, -100., 100.);
      const double u = root * (x + 0.044715 * x * x * x);
      return gated(logistic(2 * u), sech_squared(u) * root * (1 + 3 * 0.044715 * x * x) / 2);
    }
    case eltwise_mish: {
      const double soft = std::log1p(std::exp(v));
      return gated(std::tanh(soft), sech_squared(soft) * logistic(v));
    }
    default:  // hardswish
      return gated(std::clamp<double>(static_cast<float>(alpha * v + beta), 0, 1),
                   exact_derivative(eltwise_hardsigmoid, v, alpha, beta).value_or(0));
  }
}

Interval gradient(anydnn::algorithm alg, float diff_dst, float v, float alpha, float beta) {
  if (const auto slope = exact_derivative(alg, v, alpha, beta)) return binary(binary_mul, *slope, diff_dst);
  const auto [first, second] = derivative_terms(alg, v, alpha, beta);
  // The argument of an exponential is rounded, and the result's error grows with it until it underflows.
  const double exponent = alg == eltwise_gelu_tanh || alg == eltwise_gelu_erf ? 2. * v * v : std::fabs(alpha * v);
  const double error = (6e-6 + 3e-7 * std::fmin(exponent, 200)) * (std::fabs(first) + std::fabs(second)) + 1e-30;
  return binary(binary_mul, Interval(static_cast<float>(first + second)).widened(error), diff_dst);
}

class Eltwise final : public Workload {
 public:
  explicit Eltwise(const Case& problem)
      : tag_(problem["tag"]),
        direction_(parse_direction(problem["dir"])),
        alg_(parse_eltwise(problem["alg"])),
        alpha_(parse_real(problem["alpha"])),
        beta_(parse_real(problem["beta"])) {
    // oneDNN's files try every algorithm with every alpha and beta, and count on this.
    try {
      anydnn::post_ops().append_eltwise(alg_, alpha_, beta_);
    } catch (const anydnn::error& meaningless) {
      raise<Unsupported>("{}", meaningless.what());
    }
    dst.dims = parse_shape(problem);
    dst.type = parse_type(problem["dt"]);
    inputs = {{.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = dst.type, .scale = 3}};
    in_place = parse_bool(problem["inplace"]);
    if (direction_.is_forward()) return;
    inputs.push_back({ANYDNN_ARG_DIFF_DST, dst.dims, dst.type});
    places = {{ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const anydnn::memory::desc desc = make_desc(dst.dims, dst.type, tag_);
    if (!direction_.is_forward())
      return anydnn::eltwise_backward::primitive_desc(engine, alg_, desc, desc, desc, alpha_, beta_, {}, attr);
    return anydnn::eltwise_forward::primitive_desc(engine, direction_.prop, alg_, desc, desc, alpha_, beta_, attr);
  }

  int library_arg(int arg) const override {
    if (arg == ANYDNN_ARG_SRC && reads_result()) return ANYDNN_ARG_DST;
    return arg == ANYDNN_ARG_DST && !direction_.is_forward() ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  void complete_inputs(Tensors& tensors) const override {
    if (!reads_result()) return;
    const HostTensor& data = tensors.at(ANYDNN_ARG_SRC);
    parallel_each(data.size(), [&](int64_t i) {
      const Interval y = eltwise(alg_, data[i], alpha_, beta_);
      data[i] = static_cast<float>(round_to(dst.type, (y.low + y.high) / 2));
    });
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& data = tensors.at(ANYDNN_ARG_SRC);
    if (direction_.is_forward()) return [this, data](int64_t i) { return eltwise(alg_, data[i], alpha_, beta_); };
    return [this, data, diff_dst = tensors.at(ANYDNN_ARG_DIFF_DST)](int64_t i) {
      return gradient(alg_, diff_dst[i], data[i], alpha_, beta_);
    };
  }

 private:
  bool reads_result() const {
    return !direction_.is_forward() && std::string_view(to_string(alg_)).ends_with("_use_dst_for_bwd");
  }

  std::string tag_;
  Direction direction_;
  anydnn::algorithm alg_;
  float alpha_;
  float beta_;
};

}  // namespace

Driver eltwise_driver() {
  return {"eltwise",
          {direction_option("FWD_D"),
           types_option("dt"),
           tags_option("tag", "abx"),
           {"alg", "relu", parse_eltwise},
           {"alpha", "0", parse_real},
           {"beta", "0", parse_real},
           flag_option("inplace"),
           integer_option("mb", "0")},
          make_workload<Eltwise>};
}

}  // namespace bench
