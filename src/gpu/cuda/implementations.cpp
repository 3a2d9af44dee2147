// Every implementation of the CUDA backend. The order breaks ties.
#include "gpu/common/implementations.hpp"

#include "gpu/cuda/gemm/fp8.hpp"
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
  ANYDNN_IMPL(conv_weights_by_taps)    \
  ANYDNN_IMPL(conv_weights_by_rows)    \
  ANYDNN_IMPL(sdpa_wgmma)              \
  ANYDNN_IMPL(sdpa_mma)                \
  ANYDNN_IMPL(sdpa_halves)             \
  ANYDNN_IMPL(rnn_persistent)          \
  ANYDNN_IMPL(streaming_matmul)        \
  ANYDNN_IMPL(conv_pointwise)          \
  ANYDNN_IMPL(conv_weights_pointwise)  \
  ANYDNN_IMPL(matmul_wgmma)            \
  ANYDNN_IMPL(matmul_mma)              \
  ANYDNN_IMPL(sdpa_backward_wgmma)     \
  ANYDNN_IMPL(sdpa_backward_mma)

namespace anydnn::impl::cuda {

ANYDNN_CUDA_IMPLS(ANYDNN_DECLARE_IMPL)

namespace {

std::vector<Implementation> make_list() {
  using namespace gpu;
  std::vector<Implementation> list =
      with_backward_data({ANYDNN_CUDA_IMPLS(ANYDNN_ENROL_IMPL) ANYDNN_SHARED_GPU_IMPLS(ANYDNN_ENROL_IMPL)}, build_flip);
  list.insert(list.end(), {on_fp8(conv_wgmma(), "fp8_wgmma"), on_fp8(conv_mma(), "fp8_mma"),
                           on_fp8(matmul_wgmma(), "fp8_wgmma"), on_fp8(matmul_mma(), "fp8_mma")});
  return with_nested_steps(std::move(list));
}

}  // namespace

const std::vector<Implementation>& implementations() {
  static Immortal<std::vector<Implementation>> list(make_list());
  return *list;
}

}  // namespace anydnn::impl::cuda
