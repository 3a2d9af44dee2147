// oneDNN as a peer, in the layouts that it prefers and on as many threads as anyDNN has.
#pragma once

#include "drivers/geometry.hpp"
#include "run/workload.hpp"

namespace bench {

#ifdef BENCHDNN_WITH_ONEDNN
// Any pass, with convolution_auto.
Peer make_onednn_conv(const Geometry& geometry, anydnn::prop_kind prop, const PeerRequest& request);
// Unless it `packs` the weights, it takes them with our strides.
Peer make_onednn_matmul(bool packs, const PeerRequest& request);
// The forward pass of one of the small primitives, in our own layouts. `scales` are those of a sum.
Peer make_onednn_twin(const Workload& workload, const PeerRequest& request, const std::vector<float>& scales = {});
// The inference of an LSTM or a GRU, like the one that `ours` describes.
Peer make_onednn_rnn(const anydnn::primitive_desc& ours, const PeerRequest& request);
#else

Peer make_onednn_conv(const auto&... /*request*/) {
  raise<Unsupported>("benchdnn was built without the headers of oneDNN 3");
}
Peer make_onednn_matmul(const auto&... request) { return make_onednn_conv(request...); }
Peer make_onednn_twin(const auto&... request) { return make_onednn_conv(request...); }
Peer make_onednn_rnn(const auto&... request) { return make_onednn_conv(request...); }
#endif

}  // namespace bench
