#include "cpu/ref/scalar_epilogue.hpp"

#include <cmath>

#include "cpu/runtime/elements.hpp"

namespace anydnn::impl::cpu {
namespace {

using std::cos, std::sin, std::erfc, std::exp, std::expm1, std::fabs, std::fma, std::log, std::log1p, std::pow,
    std::rint, std::sqrt, std::tanh;

template <class real>
struct Applier {
#define FUNC static
#define LITERAL(x) static_cast<real>(x)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "common/formulas/derivatives.h"
#pragma GCC diagnostic pop

  static real eltwise(const Step& step, real x) {
#define ANYDNN_ELTWISE_CASE(name) \
  case algorithm::name: return name(x, step.alpha, step.beta);
    switch (step.alg) {
      ANYDNN_ELTWISE_ALGORITHMS(ANYDNN_ELTWISE_CASE)
      default: return x;
    }
  }

  static real derivative(const Step& step, real x) {
#define ANYDNN_DERIVATIVE_CASE(name) \
  case algorithm::name: return name##_derivative(x, step.alpha, step.beta);
    switch (step.alg) {
      ANYDNN_ELTWISE_ALGORITHMS(ANYDNN_DERIVATIVE_CASE)
      ANYDNN_USE_DST_ALGORITHMS(ANYDNN_DERIVATIVE_CASE)
      default: return 1;
    }
  }

  static real binary(const Step& step, real x, real y) {
#define ANYDNN_BINARY_CASE(name) \
  case algorithm::name: return name(x, y);
    switch (step.alg) {
      ANYDNN_BINARY_ALGORITHMS(ANYDNN_BINARY_CASE)
      default: return x;
    }
  }

  static real apply(const Epilogue& epilogue, const Args& args, const Index& at, real x) {
    const auto value = [&](const Operand& o) { return static_cast<real>(load_broadcast(o.tensor, args[o.arg], at)); };
    for (const Step& step : epilogue.steps) {
      const real y = step.operand ? value(step.operand) : 0;
      switch (step.kind) {
        case Step::Kind::eltwise: x = eltwise(step, x); break;
        case Step::Kind::binary: x = binary(step, x, step.second ? y * value(step.second) : y); break;
        case Step::Kind::select: x = value(step.second) != 0 ? x : y; break;
        case Step::Kind::sum: x = fma(real{step.alpha}, y - step.beta, x); break;
        case Step::Kind::derivative: x *= derivative(step, y); break;
        case Step::Kind::prelu: x = eltwise_relu(x, y, 0); break;
        case Step::Kind::prelu_derivative: x *= value(step.second) > 0 ? 1 : y; break;
      }
    }
    return x;
  }
};

}  // namespace

int64_t broadcast_offset(const Tensor& tensor, const Index& at) {
  int64_t offset = 0;
  for (int d = 0; d < tensor.rank(); ++d) offset += tensor.size(d) == 1 ? 0 : tensor.offset_along(d, at[d]);
  return offset;
}

double load_broadcast(const Tensor& tensor, Buffer buffer, const Index& at) {
  return load(tensor.type, buffer.as(), broadcast_offset(tensor, at));
}

double apply_epilogue(const Problem& problem, const Epilogue& epilogue, const Args& args, const Index& at,
                      double value) {
  if (epilogue.steps.empty()) return value;  // s32 stays exact.
  if (problem.src.type == DataType::f64 || problem.dst.type == DataType::f64) {
    return Applier<double>::apply(epilogue, args, at, value);
  }
  return Applier<float>::apply(epilogue, args, at, static_cast<float>(value));
}

}  // namespace anydnn::impl::cpu
