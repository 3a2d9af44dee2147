// Finds and opens an NVRTC that suits the driver. Versions are numbered as CUDA does: 12040 is 12.4.
#pragma once

#include <nvrtc.h>

#include "gpu/cuda/runtime/driver.hpp"

namespace anydnn::impl::cuda {

// clang-format off
#define ANYDNN_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
// clang-format on

struct Nvrtc {
  ANYDNN_NVRTC_FUNCTIONS(ANYDNN_FUNCTION_POINTER)
  int version = 0;
};

// It prefers the driver's major version, and never takes a later one, whose code the driver could not load.
// It fails, naming the driver's version and those that it found, if none suits.
Nvrtc open_nvrtc(int driver_version);

}  // namespace anydnn::impl::cuda
