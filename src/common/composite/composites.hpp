// The implementations that are made wholly of other primitives. Every backend enrols them.
#pragma once

#include "common/core/implementation.hpp"

#define ANYDNN_COMPOSITE_IMPLS(ANYDNN_IMPL) \
  ANYDNN_IMPL(nested_concat)                \
  ANYDNN_IMPL(nested_rnn)                   \
  ANYDNN_IMPL(nested_sum)                   \
  ANYDNN_IMPL(nested_shuffle)               \
  ANYDNN_IMPL(nested_prelu_backward)

namespace anydnn::impl {

ANYDNN_COMPOSITE_IMPLS(ANYDNN_DECLARE_IMPL)

}  // namespace anydnn::impl
