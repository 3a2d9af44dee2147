#include "gpu/cuda/runtime/device.hpp"

#include "gpu/cuda/runtime/description.hpp"
#include "gpu/cuda/runtime/program.hpp"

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

// A green context has only some of the card's SMs.
Card read_card(const Context& context) {
  Card card = read_card(context.device());
  CUdevResource share{};
  const auto get_resource = driver().cuCtxGetDevResource;
  if (get_resource != nullptr && get_resource(context.get(), &share, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS)
    card.multiprocessors = static_cast<int>(share.sm.smCount);
  return card;
}

// A green context shares the memory and the modules of its device's primary context.
bool is_green_stream_of(CUstream stream, CUcontext owner, const Context& context) {
  CUgreenCtx green = nullptr;
  if (driver().cuStreamGetGreenCtx == nullptr || driver().cuStreamGetGreenCtx(stream, &green) != CUDA_SUCCESS ||
      green == nullptr)
    return false;
  const Context borrowed(context.device(), owner);
  const Current scope(borrowed);
  CUdevice device = 0;
  ANYDNN_CUDA(cuCtxGetDevice, &device);
  return device == context.device() && context.get() == Context(device, nullptr).get();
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
  const Compiler needed(newest, driver().version);
  return names;
}

std::shared_ptr<impl::Device> open_device(size_t index, Opening /*opening*/, const Settings& settings) {
  return std::make_shared<Device>(std::make_shared<Context>(device_at(static_cast<int>(index)), nullptr), settings);
}

}  // namespace

CUdevice device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < device_count(), "the CUDA device is {}, but there are {}", ordinal, device_count());
  CUdevice device = 0;
  ANYDNN_CUDA(cuDeviceGet, &device, ordinal);
  return device;
}

Backend backend() { return {"cuda", list_devices, open_device, implementations}; }

Device::Device(ContextPtr context, const Settings& settings)
    : gpu::Device(describe_card(read_card(*context)), settings),
      context_(std::move(context)),
      compiler_(info().arch, driver().version),
      copier_(context_) {}

std::unique_ptr<impl::Queue> Device::make_queue() {
  return std::make_unique<Queue>(*this, context_, graphs_, std::nullopt);
}

std::unique_ptr<impl::Queue> Device::borrow_queue(CUstream stream) {
  const Current scope(*context_);
  CUcontext owner = nullptr;
  ANYDNN_CUDA(cuStreamGetCtx, stream, &owner);
  require(owner == context_->get() || is_green_stream_of(stream, owner, *context_),
          "the CUDA stream belongs to another context than the engine");
  return std::make_unique<Queue>(*this, context_, graphs_, stream);
}

std::shared_ptr<const gpu::Program> Device::load(const std::string& binary) {
  return load_program(context_, info(), binary);
}

}  // namespace anydnn::impl::cuda
