#pragma once

#include "run/workload.hpp"

namespace bench {

// CLBlast's SGEMM, on the same OpenCL queue: one row-major product in f32, with no bias or attributes.
#ifdef BENCHDNN_WITH_CLBLAST
Peer make_clblast_matmul(const PeerRequest& request);
#else
inline Peer make_clblast_matmul(const PeerRequest& /*request*/) {
  raise<Unsupported>("benchdnn was built without CLBlast's header");
}
#endif

}  // namespace bench
