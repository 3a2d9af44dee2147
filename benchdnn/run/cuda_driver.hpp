#pragma once

#include <cuda.h>

#include "peers/late_binding.hpp"

namespace bench {

inline void check_cuda(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) raise<std::runtime_error>("{} failed with CUDA error {}", call, static_cast<int>(result));
}

}  // namespace bench

#define BENCHDNN_CUDA_UNCHECKED(function) BENCHDNN_LATE("libcuda.so.1", function)
#define BENCHDNN_CUDA(function, ...) ::bench::check_cuda(BENCHDNN_CUDA_UNCHECKED(function)(__VA_ARGS__), #function)
