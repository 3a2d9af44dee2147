#include "common/problems/conv.hpp"

namespace anydnn::impl {

void settle_channels_last(Tensor& src, Tensor& weights, Tensor& dst) {
  if (src.any) src = src.laid_out(channels_last_order(5));
  if (weights.any) weights = weights.laid_out(weights_channels_last_order());
  if (dst.any) dst = dst.laid_out(channels_last_order(5));
}

std::string adopt_convolution_algorithm(algorithm& wanted, algorithm offered) {
  using enum algorithm;
  const bool is_direct = offered != convolution_winograd;
  if (wanted == deconvolution_direct || wanted == deconvolution_winograd) {
    offered = is_direct ? deconvolution_direct : deconvolution_winograd;
  } else if (is_direct) {
    offered = wanted == undef ? undef : convolution_direct;  // An inner product has no algorithm.
  }
  if (wanted != convolution_auto && wanted != offered)
    return fmt::format("it computes {}, but {} was asked for", offered, wanted);
  wanted = offered;
  return {};
}

}  // namespace anydnn::impl
