#include "common/core/attributes.hpp"

#include <cmath>

namespace anydnn::impl {

algorithm forward_eltwise(algorithm alg, float alpha, float beta) {
  using enum algorithm;
  require(family_of(alg) == AlgorithmFamily::eltwise, "alg is {}; it must be an eltwise algorithm", alg);
  require(!std::isnan(alpha) && !std::isnan(beta), "{} has alpha {} and beta {}; neither may be NaN", alg, alpha, beta);
  if (alg == eltwise_clip || alg == eltwise_clip_v2 || alg == eltwise_clip_v2_use_dst_for_bwd) {
    require(alpha <= beta, "{} has the lower bound alpha = {} above the upper bound beta = {}", alg, alpha, beta);
  }
  if (alg == eltwise_relu_use_dst_for_bwd || alg == eltwise_elu_use_dst_for_bwd) {
    require(alpha >= 0, "{} has alpha {}; it must not be negative", alg, alpha);
  }
  require(alg != eltwise_soft_relu || alpha != 0, "{} divides by alpha, which is 0; the usual form has 1", alg);
  switch (alg) {
    case eltwise_relu_use_dst_for_bwd: return eltwise_relu;
    case eltwise_tanh_use_dst_for_bwd: return eltwise_tanh;
    case eltwise_elu_use_dst_for_bwd: return eltwise_elu;
    case eltwise_sqrt_use_dst_for_bwd: return eltwise_sqrt;
    case eltwise_logistic_use_dst_for_bwd: return eltwise_logistic;
    case eltwise_exp_use_dst_for_bwd: return eltwise_exp;
    case eltwise_clip_v2_use_dst_for_bwd: return eltwise_clip_v2;
    default: return alg;
  }
}

}  // namespace anydnn::impl
