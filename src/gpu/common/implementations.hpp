// The implementations that every GPU backend enrols: their kernels are written once, in the dialect.
#pragma once

#include "common/dispatch/adapters.hpp"

#define ANYDNN_SHARED_GPU_IMPLS(ANYDNN_IMPL) \
  ANYDNN_IMPL(winograd_fused_m2)             \
  ANYDNN_IMPL(winograd_fused_m4)             \
  ANYDNN_IMPL(winograd_fused_m6)             \
  ANYDNN_IMPL(winograd_nonfused_m2)          \
  ANYDNN_IMPL(winograd_nonfused_m4)          \
  ANYDNN_IMPL(winograd_nonfused_m5)          \
  ANYDNN_IMPL(winograd_nonfused_m6)          \
  ANYDNN_IMPL(winograd_reorder)              \
  ANYDNN_IMPL(conv_tiled)                    \
  ANYDNN_IMPL(depthwise)                     \
  ANYDNN_IMPL(depthwise_backward)            \
  ANYDNN_IMPL(conv_backward_tiled)           \
  ANYDNN_IMPL(conv_direct)                   \
  ANYDNN_IMPL(conv_backward_direct)          \
  ANYDNN_IMPL(conv_weights_tiled)            \
  ANYDNN_IMPL(depthwise_weights)             \
  ANYDNN_IMPL(conv_weights_direct)           \
  ANYDNN_IMPL(matmul_tiled)                  \
  ANYDNN_IMPL(matmul_stream)                 \
  ANYDNN_IMPL(matmul_direct)                 \
  ANYDNN_IMPL(elementwise)                   \
  ANYDNN_IMPL(elementwise_s32)               \
  ANYDNN_IMPL(elementwise_nibbles)           \
  ANYDNN_IMPL(transpose)                     \
  ANYDNN_IMPL(transpose_fours)               \
  ANYDNN_IMPL(pooling)                       \
  ANYDNN_IMPL(pooling_backward)              \
  ANYDNN_IMPL(softmax)                       \
  ANYDNN_IMPL(softmax_backward)              \
  ANYDNN_IMPL(batch_normalization)           \
  ANYDNN_IMPL(layer_normalization)           \
  ANYDNN_IMPL(channel_sum)                   \
  ANYDNN_IMPL(sdpa_tiled)                    \
  ANYDNN_IMPL(sdpa_backward_tiled)           \
  ANYDNN_IMPL(rotary)                        \
  ANYDNN_IMPL(gather)                        \
  ANYDNN_IMPL(scatter)                       \
  ANYDNN_IMPL(top_k)                         \
  ANYDNN_IMPL(reduction)                     \
  ANYDNN_IMPL(group_normalization)           \
  ANYDNN_IMPL(resampling)                    \
  ANYDNN_IMPL(lrn)                           \
  ANYDNN_IMPL(rnn_cell)                      \
  ANYDNN_IMPL(dropout_mask)

namespace anydnn::impl::gpu {

ANYDNN_SHARED_GPU_IMPLS(ANYDNN_DECLARE_IMPL)

// with_backward_data needs this.
std::unique_ptr<Executable> build_flip(const ConvBackwardDataProblem& problem, impl::Device& device);

}  // namespace anydnn::impl::gpu
