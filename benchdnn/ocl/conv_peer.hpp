#pragma once

#include "geometry.hpp"
#include "workload.hpp"

namespace bench {

inline Peer make_ocl_conv_peer(const Geometry& /*geometry*/, const PeerRequest& /*request*/) {
  raise<Unsupported>("the ocl backend has no peer");
}

}  // namespace bench
