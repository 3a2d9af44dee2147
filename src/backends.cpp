// The backends of this build.
#include "anydnn/cuda_interop.hpp"
#include "common/backend.hpp"
#include "common/implementation.hpp"
#include "cpu/device.hpp"
#ifdef ANYDNN_WITH_CUDA
#include "gpu/cuda/device.hpp"
#endif

namespace anydnn::impl {
namespace {

[[noreturn]] void fail_not_built() { fail(anydnn_unimplemented, "this build of anyDNN was made without that backend"); }

[[maybe_unused]] Backend not_built(const char* name) {
  return {name, [](const Settings&) -> std::vector<std::string> { fail_not_built(); }, nullptr,
          []() -> const std::vector<Implementation>& {
            static const std::vector<Implementation> none;
            return none;
          }};
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> list{
#ifdef ANYDNN_WITH_CUDA
      cuda::backend(),
#else
      not_built("cuda"),
#endif
      not_built("ocl"),
      cpu::backend(),
  };
  return list;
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
