#pragma once

#include "reference/attention.hpp"

namespace bench {

// Attention in either direction, in our layouts, with no mask but a causal one. Throws Unsupported for anything else.
#ifdef BENCHDNN_WITH_CUDNN_FRONTEND
Peer make_cudnn_sdpa(const AttentionDefinition& definition, const PeerRequest& request);
#else
inline Peer make_cudnn_sdpa(const AttentionDefinition& /*definition*/, const PeerRequest& /*request*/) {
  raise<Unsupported>("benchdnn was built without the headers of cuDNN's frontend");
}
#endif

}  // namespace bench
