// Every implementation of the OpenCL backend. The order breaks ties.
#include "gpu/common/implementations.hpp"

#include "gpu/ocl/runtime/device.hpp"

namespace anydnn::impl::ocl {

const std::vector<Implementation>& implementations() {
  using namespace gpu;
  static Immortal<std::vector<Implementation>> list(
      with_nested_steps(with_backward_data({ANYDNN_SHARED_GPU_IMPLS(ANYDNN_ENROL_IMPL)}, build_flip)));
  return *list;
}

}  // namespace anydnn::impl::ocl
