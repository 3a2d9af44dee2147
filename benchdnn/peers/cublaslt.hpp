// cuBLASLt as the peer of the matrix products. Each of its calls runs the fastest algorithm that its heuristic offers,
// on the layouts that anyDNN was given.
#pragma once

#include "run/workload.hpp"

namespace bench {

// `weights_transposed`: the weights are {N, K}, as for an inner product.
// The dual product is one call on both weights side by side, and one fused kernel for the gate.
// The complex one is four real calls.
#ifdef BENCHDNN_WITH_CUBLASLT
Peer make_cublaslt_matmul(const PeerRequest& request, bool weights_transposed = false);
Peer make_cublaslt_dual(const PeerRequest& request, const anydnn::activation& gate);
Peer make_cublaslt_complex(const PeerRequest& request);
#else
inline Peer make_cublaslt_matmul(const PeerRequest& /*request*/, bool /*weights_transposed*/ = false) {
  raise<Unsupported>("benchdnn was built without cuBLASLt's header");
}
inline Peer make_cublaslt_dual(const PeerRequest& request, const anydnn::activation& /*gate*/) {
  return make_cublaslt_matmul(request);
}
inline Peer make_cublaslt_complex(const PeerRequest& request) { return make_cublaslt_matmul(request); }
#endif

}  // namespace bench
