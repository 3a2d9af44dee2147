// Stands in for libcuda.so.1. Device memory is the host's, and a launch runs at once, on the calling thread.
// EMULATED_ARCH and EMULATED_SMS choose the card, which is otherwise like an H100.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "emulator/machine.hpp"
#include "emulator/tma.hpp"

namespace emulator {
namespace {

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

int arch() { return setting("EMULATED_ARCH", 90); }
int shared_limit() { return (arch() == 90 ? 227 : arch() == 80 ? 163 : arch() < 80 ? 64 : 99) << 10; }

struct LoadedModule {
  Module module;
  std::map<std::string, Executable> executables;
};

std::mutex driver_mutex;

thread_local int pushed_contexts = 0;

// Runs one call at a time, and reports its fault. As in the real driver, the thread needs a current context.
template <class Call>
CUresult guarded(CUresult failure, Call call) {
  if (pushed_contexts == 0) {
    std::fprintf(stderr, "emulator: the thread has no current context\n");
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  const std::lock_guard lock(driver_mutex);
  try {
    call();
    return CUDA_SUCCESS;
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "emulator: %s\n", fault.what());
    return failure;
  }
}

void expect(bool holds, const char* otherwise) {
  if (!holds) throw Fault(otherwise);
}

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = static_cast<T>(value);
  return CUDA_SUCCESS;
}

// All contexts, streams and events are this one.
template <class Handle>
CUresult give_handle(Handle* result) {
  static char object = 0;
  return give(result, static_cast<void*>(&object));
}

TensorMap describe_tensor(CUtensorMapDataType type, unsigned rank, void* address, const cuuint64_t* sizes,
                          const cuuint64_t* strides, const cuuint32_t* steps, CUtensorMapSwizzle swizzle) {
  TensorMap map{};
  map.address = reinterpret_cast<uint64_t>(address);
  map.rank = rank;
  map.rounds_to_tf32 = type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  map.element_bytes = type == CU_TENSOR_MAP_DATA_TYPE_UINT8                           ? 1
                      : type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32 || map.rounds_to_tf32 ? 4
                                                                                      : 2;
  map.swizzle_bytes = 16 << swizzle;
  expect(map.address % 16 == 0, "a tensor map starts at no multiple of 16 bytes");
  for (unsigned d = 0; d < rank; ++d) {
    expect(sizes[d] >= 1 && sizes[d] <= UINT32_MAX && steps[d] >= 1 && steps[d] <= 8,
           "a tensor map has a bad size or step");
    expect(d == 0 || (strides[d - 1] % 16 == 0 && strides[d - 1] >> 40 == 0), "a tensor map has a bad stride");
    map.sizes.at(d) = sizes[d];
    map.steps.at(d) = steps[d];
    map.strides.at(d) = d == 0 ? map.element_bytes : strides[d - 1];
  }
  return map;
}

void store_map(CUtensorMap* to, const TensorMap& map) {
  const int line_bytes = map.box[0] * map.element_bytes;
  expect(map.swizzle_bytes == 16 ? line_bytes % 16 == 0 : line_bytes == map.swizzle_bytes,
         "a box's lines do not suit its swizzle");
  std::memcpy(to, &map, sizeof map);
}

}  // namespace
}  // namespace emulator

using namespace emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter): cuda.h declares these.
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuGetErrorName(CUresult, const char** name) { return give(name, "an emulated error"); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "the standard error has the fault"); }
CUresult cuDeviceGet(CUdevice* device, int) { return give(device, 0); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGetName(char* name, int room, CUdevice) {
  std::snprintf(name, room, "Emulated sm_%d", arch());
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  const std::map<CUdevice_attribute, int> attributes{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, arch() / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, arch() % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, setting("EMULATED_SMS", 132)},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2'619'000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, shared_limit()},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, shared_limit() + 1024}};
  return attributes.contains(which) ? give(value, attributes.at(which)) : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return give_handle(context); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) {
  return pushed_contexts > 0 ? give_handle(context) : give(context, nullptr);
}
CUresult cuCtxPushCurrent(CUcontext) { return give(&pushed_contexts, pushed_contexts + 1); }
CUresult cuCtxPopCurrent(CUcontext* context) {
  --pushed_contexts;
  return give_handle(context);
}
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuCtxSynchronize() { return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* event, unsigned) { return give_handle(event); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream) { return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent) { return CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return give_handle(stream); }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return give_handle(context); }

// The emulator has no graphs.
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
#if CUDA_VERSION >= 13000
CUresult cuStreamGetCaptureInfo(CUstream, CUstreamCaptureStatus* status, cuuint64_t*, CUgraph*, const CUgraphNode**,
                                const CUgraphEdgeData**, size_t*) {
#else
CUresult cuStreamGetCaptureInfo(CUstream, CUstreamCaptureStatus* status, cuuint64_t*, CUgraph*, const CUgraphNode**,
                                size_t*) {
#endif
  return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuUserObjectCreate(CUuserObject*, void*, CUhostFn, unsigned, unsigned) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuGraphRetainUserObject(CUgraph, CUuserObject, unsigned, unsigned) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  constexpr size_t kAlignment = 256;
  constexpr size_t kCapacity = size_t{4} << 30;
  void* memory = bytes <= kCapacity ? std::aligned_alloc(kAlignment, aligned(bytes, kAlignment)) : nullptr;
  if (memory == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = reinterpret_cast<CUdeviceptr>(std::memset(memory, kPoison, bytes));
  return guarded(CUDA_ERROR_OUT_OF_MEMORY, [&] { register_memory(memory, bytes); });
}
CUresult cuMemFree(CUdeviceptr address) {
  return guarded(CUDA_ERROR_INVALID_VALUE,
                 [memory = std::bit_cast<void*>(address)] { forget_memory(memory), std::free(memory); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [&] { std::memcpy(locate_global(to, bytes), from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [&] { std::memcpy(to, locate_global(from, bytes), bytes); });
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [&] {
    for (size_t row = 0; row < copy->Height; ++row) {
      std::memcpy(locate_global(copy->dstDevice + row * copy->dstPitch, copy->WidthInBytes),
                  static_cast<const std::byte*>(copy->srcHost) + row * copy->srcPitch, copy->WidthInBytes);
    }
  });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [&] { std::memset(locate_global(to, bytes), value, bytes); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* ptx) {
  return guarded(CUDA_ERROR_INVALID_PTX, [&] {
    auto* loaded = new LoadedModule{parse(static_cast<const char*>(ptx)), {}};
    for (const auto& table : loaded->module.tables) register_memory(table.data(), table.size());
    *module = reinterpret_cast<CUmodule>(loaded);
  });
}
CUresult cuModuleUnload(CUmodule module) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [loaded = reinterpret_cast<LoadedModule*>(module)] {
    for (const auto& table : loaded->module.tables) forget_memory(table.data());
    delete loaded;
  });
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return guarded(CUDA_ERROR_NOT_FOUND, [&, loaded = reinterpret_cast<LoadedModule*>(module)] {
    *function = reinterpret_cast<CUfunction>(
        &loaded->executables.try_emplace(name, loaded->module.kernels.at(name)).first->second);
  });
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  if (which == CU_FUNC_ATTRIBUTE_PTX_VERSION) return give(value, arch());
  return give(value, reinterpret_cast<Executable*>(function)->kernel().static_shared_end - kFirstSharedAddress);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void**) {
  return guarded(CUDA_ERROR_LAUNCH_FAILED, [&] {
    const Executable& executable = *reinterpret_cast<Executable*>(function);
    const Kernel& kernel = executable.kernel();
    Launch launch{config->gridDimX, config->blockDimX, 1, config->sharedMemBytes};
    for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) launch.cluster = attribute.value.clusterDim.x;
    }
    const size_t static_shared = kernel.static_shared_end - kFirstSharedAddress;
    expect(launch.blocks > 0 && launch.blocks % launch.cluster == 0,
           "the grid is empty, or no multiple of the cluster");
    expect(launch.cluster <= (arch() == 90 ? 8 : 1), "the cluster is too large");
    expect(launch.threads > 0 && std::cmp_less_equal(launch.threads, kernel.most_threads),
           "the block passes its launch bounds");
    expect(static_shared <= 48 << 10 && std::cmp_less_equal(static_shared + launch.shared_bytes, shared_limit()),
           "the block has too much shared memory");
    executable.launch(launch, parameters);
  });
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [&] {
    TensorMap map = describe_tensor(type, rank, address, sizes, strides, steps, swizzle);
    for (unsigned d = 0; d < rank; ++d)
      expect(box[d] >= 1 && box[d] <= 256, "a box has a bad size"), map.box.at(d) = box[d];
    store_map(result, map);
  });
}
CUresult cuTensorMapEncodeIm2col(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                 const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower, const int* upper,
                                 cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return guarded(CUDA_ERROR_INVALID_VALUE, [&] {
    TensorMap map = describe_tensor(type, rank, address, sizes, strides, steps, swizzle);
    expect(channels <= 256 && pixels <= 1024, "a box has a bad size");
    map.is_im2col = true;
    map.box = {static_cast<uint16_t>(channels), static_cast<uint16_t>(pixels)};
    std::copy_n(lower, rank - 2, map.lower_corner.begin());
    std::copy_n(upper, rank - 2, map.upper_corner.begin());
    store_map(result, map);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
