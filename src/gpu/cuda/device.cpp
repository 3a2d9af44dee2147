#include "gpu/cuda/device.hpp"

#include "gpu/cuda/description.hpp"
#include "gpu/cuda/program.hpp"

namespace anydnn::impl::cuda {
namespace {

Card read_card(CUdevice device) {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    ANYDNN_CUDA(cuDeviceGetAttribute, &value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  ANYDNN_CUDA(cuDeviceGetName, name.data(), name.size() - 1, device);
  return {name.data(),
          10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
          attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
          attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)};
}

int device_count() {
  int count = 0;
  ANYDNN_CUDA(cuDeviceGetCount, &count);
  return count;
}

std::vector<std::string> list_devices(const Settings& /*settings*/) {
  std::vector<std::string> names;
  int newest = 0;
  for (int i = 0; i < device_count(); ++i) {
    const Card card = read_card(device_at(i));
    names.push_back(card.name);
    newest = std::max(newest, card.arch);
  }
  if (names.empty()) fail(anydnn_runtime_error, "the NVIDIA driver finds no device");
  const Compiler needed(newest);
  return names;
}

std::shared_ptr<impl::Device> open_device(size_t index, const Settings& settings) {
  return std::make_shared<Device>(std::make_shared<Context>(device_at(static_cast<int>(index)), nullptr), settings);
}

CUdeviceptr address(Buffer buffer) { return reinterpret_cast<CUdeviceptr>(buffer.as()); }

}  // namespace

CUdevice device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < device_count(), "the CUDA device is {}, but there are {}", ordinal, device_count());
  CUdevice device = 0;
  ANYDNN_CUDA(cuDeviceGet, &device, ordinal);
  return device;
}

Backend backend() { return {"cuda", list_devices, open_device, implementations}; }

Device::Device(ContextPtr context, const Settings& settings)
    : gpu::Device(describe_card(read_card(context->device())), settings),
      context_(std::move(context)),
      compiler_(info().arch) {}

void Device::read(Buffer from, void* to, int64_t bytes) {
  const Current scope(*context_);
  check(driver().cuCtxSynchronize(), "cuCtxSynchronize");
  ANYDNN_CUDA(cuMemcpyDtoH, to, address(from), bytes);
}

void Device::write(Buffer to, const void* from, int64_t bytes) {
  const Current scope(*context_);
  check(driver().cuCtxSynchronize(), "cuCtxSynchronize");
  ANYDNN_CUDA(cuMemcpyHtoD, address(to), from, bytes);
  ANYDNN_CUDA(cuStreamSynchronize, nullptr);  // a copy from pageable memory returns before its last piece lands
}

std::unique_ptr<impl::Queue> Device::make_queue() { return std::make_unique<Queue>(*this, context_, graph_scratch_); }

std::unique_ptr<impl::Queue> Device::borrow_queue(CUstream stream) {
  const Current scope(*context_);
  CUcontext owner = nullptr;
  ANYDNN_CUDA(cuStreamGetCtx, stream, &owner);
  require(owner == context_->get(), "the CUDA stream belongs to another context than the engine");
  return std::make_unique<Queue>(*this, context_, graph_scratch_, stream);
}

std::shared_ptr<const gpu::Program> Device::load(const std::string& binary) {
  return load_program(context_, info(), binary);
}

}  // namespace anydnn::impl::cuda
