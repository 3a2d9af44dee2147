// The CUDA driver, opened at run time so that the library also loads where there is none.
#pragma once

#include <cuda.h>

#include <memory>

namespace anydnn::impl::cuda {

// clang-format off
#define ANYDNN_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetDevice) X(cuCtxSynchronize) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync) X(cuMemsetD8Async) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamGetCtx) \
  X(cuStreamIsCapturing) X(cuStreamGetCaptureInfo) X(cuThreadExchangeStreamCaptureMode) \
  X(cuUserObjectCreate) X(cuGraphRetainUserObject) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
  X(cuLaunchKernelEx) X(cuTensorMapEncodeTiled) X(cuTensorMapEncodeIm2col)
// Drivers before CUDA 12.4 have no green contexts, and these are null there.
#define ANYDNN_GREEN_CONTEXT_FUNCTIONS(X) X(cuStreamGetGreenCtx) X(cuCtxGetDevResource)
// clang-format on

// cuda.h renames some functions to their current versions. The members and the symbols follow it.
#define ANYDNN_FUNCTION_POINTER(name) decltype(&::name) name = nullptr;

struct Driver {
  ANYDNN_DRIVER_FUNCTIONS(ANYDNN_FUNCTION_POINTER)
  ANYDNN_GREEN_CONTEXT_FUNCTIONS(ANYDNN_FUNCTION_POINTER)
  int version = 0;  // It is 13000 for CUDA 13.0.
};

// Fails, saying why, if there is no usable driver.
const Driver& driver();

void check(CUresult result, const char* call);
#define ANYDNN_CUDA(function, ...) \
  ::anydnn::impl::cuda::check(::anydnn::impl::cuda::driver().function(__VA_ARGS__), #function)

// A context, held for as long as anything that was made in it.
class Context {
 public:
  // Null takes the device's primary context.
  Context(CUdevice device, CUcontext borrowed);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  CUdevice device() const { return device_; }
  CUcontext get() const { return context_; }

 private:
  CUdevice device_;
  CUcontext context_;
  bool is_retained_;
};
using ContextPtr = std::shared_ptr<const Context>;

// Makes a context current for a scope, and then restores the caller's. If that fails, the next call says so.
class Current {
 public:
  explicit Current(const Context& context);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  bool pushed_ = false;
};

// Does the same, for allocating and loading: it also permits these while a stream is being captured.
class Housekeeping {
 public:
  explicit Housekeeping(const Context& context);
  Housekeeping(const Housekeeping&) = delete;
  Housekeeping& operator=(const Housekeeping&) = delete;
  ~Housekeeping();

 private:
  Current current_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace anydnn::impl::cuda
