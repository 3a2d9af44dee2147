#pragma once

#include "drivers/geometry.hpp"
#include "run/workload.hpp"

namespace bench {

// CLBlast's Convgemm, on the same OpenCL queue: f32 in 2-D, with no groups, bias or attributes.
#ifdef BENCHDNN_WITH_CLBLAST
Peer make_clblast_conv(const Geometry& geometry, const PeerRequest& request);
#else
inline Peer make_clblast_conv(const Geometry& /*geometry*/, const PeerRequest& /*request*/) {
  raise<Unsupported>("benchdnn was built without CLBlast's header");
}
#endif

// cuDNN, on copies of the arguments on the CUDA device that has the OpenCL device's name.
Peer make_cudnn_conv_beside_ocl(const Geometry& geometry, const PeerRequest& request);

}  // namespace bench
