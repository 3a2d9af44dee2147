#pragma once

#include "drivers/geometry.hpp"
#include "run/workload.hpp"

namespace bench {

// Forward convolution with a bias, a sum and a ReLU, each optional, fused. Throws Unsupported for anything else.
#ifdef BENCHDNN_WITH_CUDNN
Peer make_cudnn_conv(const Geometry& geometry, const PeerRequest& request);
// Backward data, or backward weights.
Peer make_cudnn_conv_backward(const Geometry& geometry, bool finds_weights, const PeerRequest& request);
#else
inline Peer make_cudnn_conv(const Geometry& /*geometry*/, const PeerRequest& /*request*/) {
  raise<Unsupported>("benchdnn was built without cuDNN's headers");
}
inline Peer make_cudnn_conv_backward(const Geometry& geometry, bool /*finds_weights*/, const PeerRequest& request) {
  return make_cudnn_conv(geometry, request);
}
#endif

}  // namespace bench
