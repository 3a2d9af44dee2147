// Every implementation of the CUDA backend. The order breaks ties.
#include "gpu/common/implementations.hpp"

#include "gpu/cuda/runtime/device.hpp"

#define ANYDNN_CUDA_IMPLS(ANYDNN_IMPL) \
  ANYDNN_IMPL(conv_wgmma)              \
  ANYDNN_IMPL(conv_mma)                \
  ANYDNN_IMPL(conv_patch)              \
  ANYDNN_IMPL(conv_dp4a)               \
  ANYDNN_IMPL(conv_phases_wgmma)       \
  ANYDNN_IMPL(conv_phases_mma)         \
  ANYDNN_IMPL(conv_weights_wgmma)      \
  ANYDNN_IMPL(conv_weights_mma)        \
  ANYDNN_IMPL(sdpa_wgmma)              \
  ANYDNN_IMPL(sdpa_mma)                \
  ANYDNN_IMPL(rnn_persistent)          \
  ANYDNN_IMPL(streaming_matmul)        \
  ANYDNN_IMPL(conv_pointwise)          \
  ANYDNN_IMPL(conv_weights_pointwise)  \
  ANYDNN_IMPL(matmul_wgmma)            \
  ANYDNN_IMPL(matmul_mma)

namespace anydnn::impl::cuda {

ANYDNN_CUDA_IMPLS(ANYDNN_DECLARE_IMPL)

const std::vector<Implementation>& implementations() {
  using namespace gpu;
  static Immortal<std::vector<Implementation>> list(with_nested_steps(with_backward_data(
      {ANYDNN_CUDA_IMPLS(ANYDNN_ENROL_IMPL) ANYDNN_SHARED_GPU_IMPLS(ANYDNN_ENROL_IMPL)}, build_flip)));
  return *list;
}

}  // namespace anydnn::impl::cuda
