#include "gpu/cuda/runtime/driver.hpp"

#include "gpu/cuda/runtime/shared_library.hpp"

namespace anydnn::impl::cuda {
namespace {

void check_with(const Driver& api, CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  const char* meaning = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &meaning);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? anydnn_out_of_memory : anydnn_runtime_error, "{} failed with {}: {}", call,
       name != nullptr ? name : std::to_string(result), meaning != nullptr ? meaning : "an unknown error");
}

}  // namespace

const Driver& driver() {
  static const Driver loaded = [] {
    const SharedLibrary library("the NVIDIA driver", "libcuda.so.1");
    Driver api;
    ANYDNN_DRIVER_FUNCTIONS(ANYDNN_FIND_FUNCTION)
    ANYDNN_GREEN_CONTEXT_FUNCTIONS(ANYDNN_FIND_OPTIONAL_FUNCTION)
    check_with(api, api.cuInit(0), "cuInit");
    check_with(api, api.cuDriverGetVersion(&api.version), "cuDriverGetVersion");
    return api;
  }();
  return loaded;
}

void check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) check_with(driver(), result, call);
}

Context::Context(CUdevice device, CUcontext borrowed)
    : device_(device), context_(borrowed), is_retained_(borrowed == nullptr) {
  if (is_retained_) ANYDNN_CUDA(cuDevicePrimaryCtxRetain, &context_, device);
}

// Destructors ignore the driver's verdict: at exit it may already have shut down.
Context::~Context() {
  if (is_retained_) driver().cuDevicePrimaryCtxRelease(device_);
}

Current::Current(const Context& context) {
  CUcontext now = nullptr;
  driver().cuCtxGetCurrent(&now);
  pushed_ = now != context.get() && driver().cuCtxPushCurrent(context.get()) == CUDA_SUCCESS;
}

Current::~Current() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

Housekeeping::Housekeeping(const Context& context) : current_(context) {
  driver().cuThreadExchangeStreamCaptureMode(&mode_);
}
Housekeeping::~Housekeeping() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

}  // namespace anydnn::impl::cuda
