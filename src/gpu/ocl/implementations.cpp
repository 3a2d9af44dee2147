// Every implementation of the OpenCL backend. The order breaks ties.
#include "gpu/common/implementations.hpp"

#include "gpu/ocl/runtime/device.hpp"

#define ANYDNN_OCL_IMPLS(ANYDNN_IMPL) \
  ANYDNN_IMPL(winograd_fused_m2)      \
  ANYDNN_IMPL(winograd_fused_m4)      \
  ANYDNN_IMPL(winograd_fused_m6)      \
  ANYDNN_IMPL(winograd_nonfused_m2)   \
  ANYDNN_IMPL(winograd_nonfused_m4)   \
  ANYDNN_IMPL(winograd_nonfused_m5)   \
  ANYDNN_IMPL(winograd_nonfused_m6)   \
  ANYDNN_IMPL(winograd_reorder)

namespace anydnn::impl::ocl {

ANYDNN_OCL_IMPLS(ANYDNN_DECLARE_IMPL)

const std::vector<Implementation>& implementations() {
  using namespace gpu;
  static Immortal<std::vector<Implementation>> list(with_nested_steps(with_backward_data(
      {ANYDNN_OCL_IMPLS(ANYDNN_ENROL_IMPL) ANYDNN_SHARED_GPU_IMPLS(ANYDNN_ENROL_IMPL)}, build_flip)));
  return *list;
}

}  // namespace anydnn::impl::ocl
