// The implementations that every GPU backend enrols: their kernels are written once, in the dialect.
#pragma once

#include "common/implementation.hpp"

#define ANYDNN_SHARED_GPU_IMPLS(ANYDNN_IMPL) \
  ANYDNN_IMPL(conv_tiled)                    \
  ANYDNN_IMPL(conv_direct)                   \
  ANYDNN_IMPL(elementwise)                   \
  ANYDNN_IMPL(transpose)                     \
  ANYDNN_IMPL(pooling)                       \
  ANYDNN_IMPL(softmax)

namespace anydnn::impl::gpu {

ANYDNN_SHARED_GPU_IMPLS(ANYDNN_DECLARE_IMPL)

}  // namespace anydnn::impl::gpu
