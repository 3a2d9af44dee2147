// The backends of this build.
#include "anydnn/cuda_interop.hpp"
#include "anydnn/ocl_interop.hpp"
#include "common/core/backend.hpp"
#include "common/core/implementation.hpp"
#include "cpu/runtime/device.hpp"
#ifdef ANYDNN_WITH_CUDA
#include "gpu/cuda/runtime/device.hpp"
#endif
#ifdef ANYDNN_WITH_OCL
#include "gpu/ocl/runtime/device.hpp"
#endif

namespace anydnn::impl {
namespace {

[[noreturn, maybe_unused]] void fail_not_built() {
  fail(anydnn_unimplemented, "this build of anyDNN was made without that backend");
}

[[maybe_unused]] Backend not_built(const char* name) {
  return {name, [](const Settings&) -> std::vector<std::string> { fail_not_built(); }, nullptr,
          []() -> const std::vector<Implementation>& {
            static Immortal<std::vector<Implementation>> none;
            return *none;
          }};
}

}  // namespace

const std::vector<Backend>& backends() {
  stay_loaded();
  static Immortal<std::vector<Backend>> list(std::vector<Backend>{
#ifdef ANYDNN_WITH_CUDA
      cuda::backend(),
#else
      not_built("cuda"),
#endif
#ifdef ANYDNN_WITH_OCL
      ocl::backend(),
#else
      not_built("ocl"),
#endif
      cpu::backend(),
  });
  return *list;
}

}  // namespace anydnn::impl

#ifndef ANYDNN_WITH_CUDA
namespace anydnn::cuda_interop {
engine make_engine(int /*device*/, CUctx_st* /*context*/) { impl::fail_not_built(); }
stream make_stream(const engine& /*owner*/, CUstream_st* /*native*/) { impl::fail_not_built(); }
int get_device(const engine& /*owner*/) { impl::fail_not_built(); }
CUctx_st* get_context(const engine& /*owner*/) { impl::fail_not_built(); }
CUstream_st* get_stream(const stream& /*queue*/) { impl::fail_not_built(); }
}  // namespace anydnn::cuda_interop
#endif

#ifndef ANYDNN_WITH_OCL
namespace anydnn::ocl_interop {
engine make_engine(_cl_device_id* /*device*/, _cl_context* /*context*/) { impl::fail_not_built(); }
stream make_stream(const engine& /*owner*/, _cl_command_queue* /*native*/) { impl::fail_not_built(); }
memory make_memory(const memory::desc& /*descriptor*/, const engine& /*owner*/, _cl_mem* /*buffer*/) {
  impl::fail_not_built();
}
void set_mem_object(const memory& /*tensor*/, _cl_mem* /*buffer*/) { impl::fail_not_built(); }
_cl_device_id* get_device(const engine& /*owner*/) { impl::fail_not_built(); }
_cl_context* get_context(const engine& /*owner*/) { impl::fail_not_built(); }
_cl_command_queue* get_command_queue(const stream& /*queue*/) { impl::fail_not_built(); }
_cl_mem* get_mem_object(const memory& /*tensor*/) { impl::fail_not_built(); }
}  // namespace anydnn::ocl_interop
#endif
