/// The version, and what this build of the library runs on, in oneDNN's macros. The header is both C and C++.
#ifndef ANYDNN_CONFIG_H
#define ANYDNN_CONFIG_H

/// This is the version of oneDNN's API that the library follows, because programs choose their calls by it.
/// The library's own version is that of its CMake and pkg-config packages.
#define ANYDNN_VERSION_MAJOR 3
#define ANYDNN_VERSION_MINOR 14
#define ANYDNN_VERSION_PATCH 0

#define ANYDNN_RUNTIME_NONE 0u
#define ANYDNN_RUNTIME_SEQ 1u
#define ANYDNN_RUNTIME_OMP 2u
#define ANYDNN_RUNTIME_TBB 4u
#define ANYDNN_RUNTIME_THREADPOOL 8u
#define ANYDNN_RUNTIME_OCL 256u
#define ANYDNN_RUNTIME_SYCL 512u
#define ANYDNN_RUNTIME_DPCPP ANYDNN_RUNTIME_SYCL
#define ANYDNN_RUNTIME_ZE 1024u
#define ANYDNN_RUNTIME_CUDA 65536u

#define ANYDNN_VENDOR_NONE 0u
#define ANYDNN_VENDOR_INTEL 1u
#define ANYDNN_VENDOR_NVIDIA 2u
#define ANYDNN_VENDOR_AMD 4u
#define ANYDNN_VENDOR_GENERIC 8u

// The build generates this file. A program that takes the headers from the source tree gets the usual build's values.
#if __has_include("anydnn/anydnn_build.h")
#include "anydnn/anydnn_build.h"
#else
#define ANYDNN_GPU_RUNTIME ANYDNN_RUNTIME_OCL
#define ANYDNN_BUILT_WITH_CXX11_ABI 1
#endif

#define ANYDNN_CPU_RUNTIME ANYDNN_RUNTIME_TBB
#define ANYDNN_CPU_THREADING_RUNTIME ANYDNN_RUNTIME_TBB
#define ANYDNN_GPU_VENDOR (ANYDNN_GPU_RUNTIME == ANYDNN_RUNTIME_NONE ? ANYDNN_VENDOR_NONE : ANYDNN_VENDOR_GENERIC)

#endif
