// Every implementation of the CPU backend. The order breaks ties.
#include "common/core/implementation.hpp"
#include "common/dispatch/adapters.hpp"
#include "cpu/conv/conv_phases.hpp"
#include "cpu/runtime/device.hpp"

#define ANYDNN_CPU_IMPLS(ANYDNN_IMPL) \
  ANYDNN_IMPL(conv_gemm)              \
  ANYDNN_IMPL(conv_depthwise)         \
  ANYDNN_IMPL(conv_winograd)          \
  ANYDNN_IMPL(conv_col2im)            \
  ANYDNN_IMPL(conv_weights)           \
  ANYDNN_IMPL(depthwise_weights)      \
  ANYDNN_IMPL(matmul)                 \
  ANYDNN_IMPL(matmul_stream)          \
  ANYDNN_IMPL(matmul_dots)            \
  ANYDNN_IMPL(elementwise)            \
  ANYDNN_IMPL(elementwise_s32)        \
  ANYDNN_IMPL(global_pooling)         \
  ANYDNN_IMPL(pooling)                \
  ANYDNN_IMPL(softmax)                \
  ANYDNN_IMPL(pooling_backward)       \
  ANYDNN_IMPL(softmax_backward)       \
  ANYDNN_IMPL(batch_norm)             \
  ANYDNN_IMPL(layer_norm)             \
  ANYDNN_IMPL(channel_sum)            \
  ANYDNN_IMPL(sdpa)                   \
  ANYDNN_IMPL(sdpa_backward)          \
  ANYDNN_IMPL(rotary)                 \
  ANYDNN_IMPL(gather)                 \
  ANYDNN_IMPL(scatter)                \
  ANYDNN_IMPL(top_k)                  \
  ANYDNN_IMPL(reduction)              \
  ANYDNN_IMPL(group_norm)             \
  ANYDNN_IMPL(resampling)             \
  ANYDNN_IMPL(concat)                 \
  ANYDNN_IMPL(shuffle)                \
  ANYDNN_IMPL(lrn_across)             \
  ANYDNN_IMPL(lrn)                    \
  ANYDNN_IMPL(rnn_cell)               \
  ANYDNN_IMPL(ref_rnn_cell)           \
  ANYDNN_IMPL(dropout_mask)           \
  ANYDNN_IMPL(ref_conv)               \
  ANYDNN_IMPL(ref_conv_backward)      \
  ANYDNN_IMPL(ref_elementwise)        \
  ANYDNN_IMPL(ref_pooling)            \
  ANYDNN_IMPL(ref_pooling_backward)   \
  ANYDNN_IMPL(ref_softmax)            \
  ANYDNN_IMPL(ref_softmax_backward)   \
  ANYDNN_IMPL(ref_conv_weights)       \
  ANYDNN_IMPL(ref_channel_sum)        \
  ANYDNN_IMPL(ref_matmul)             \
  ANYDNN_IMPL(ref_batch_norm)         \
  ANYDNN_IMPL(ref_layer_norm)         \
  ANYDNN_IMPL(ref_sdpa)               \
  ANYDNN_IMPL(ref_sdpa_backward)      \
  ANYDNN_IMPL(ref_rotary)             \
  ANYDNN_IMPL(ref_gather)             \
  ANYDNN_IMPL(ref_scatter)            \
  ANYDNN_IMPL(ref_top_k)              \
  ANYDNN_IMPL(ref_reduction)          \
  ANYDNN_IMPL(ref_group_norm)         \
  ANYDNN_IMPL(ref_resampling)         \
  ANYDNN_IMPL(ref_lrn)

namespace anydnn::impl::cpu {

ANYDNN_CPU_IMPLS(ANYDNN_DECLARE_IMPL)

const std::vector<Implementation>& implementations() {
  static Immortal<std::vector<Implementation>> list(
      with_nested_steps({ANYDNN_CPU_IMPLS(ANYDNN_ENROL_IMPL) by_phases(conv_gemm()), by_phases(conv_depthwise()),
                         by_phases(conv_winograd())}));
  return *list;
}

}  // namespace anydnn::impl::cpu
