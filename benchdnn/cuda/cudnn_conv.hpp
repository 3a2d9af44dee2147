#pragma once

#include "geometry.hpp"
#include "workload.hpp"

namespace bench {

// Forward convolution with a bias, a sum and a ReLU, each optional, fused. Throws Unsupported for anything else.
#ifdef BENCHDNN_WITH_CUDNN
Peer make_cudnn_conv(const Geometry& geometry, const PeerRequest& request);
#else
inline Peer make_cudnn_conv(const Geometry& /*geometry*/, const PeerRequest& /*request*/) {
  raise<Unsupported>("benchdnn was built without cuDNN's headers");
}
#endif

}  // namespace bench
