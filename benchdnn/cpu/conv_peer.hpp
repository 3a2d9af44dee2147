#pragma once

#include "geometry.hpp"
#include "workload.hpp"

namespace bench {

#ifdef BENCHDNN_WITH_ONEDNN
// oneDNN's convolution_auto, in the layouts that it prefers and on as many threads as anyDNN has.
Peer make_cpu_conv_peer(const Geometry& geometry, const PeerRequest& request);
#else
inline Peer make_cpu_conv_peer(const Geometry& /*geometry*/, const PeerRequest& /*request*/) {
  raise<Unsupported>("benchdnn was built without the headers of oneDNN 3");
}
#endif

}  // namespace bench
