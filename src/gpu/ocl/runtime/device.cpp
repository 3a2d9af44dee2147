#include "gpu/ocl/runtime/device.hpp"

#include <bit>

#include "gpu/ocl/runtime/platforms.hpp"

namespace anydnn::impl::ocl {
namespace {

std::vector<std::string> list_devices(const Settings& settings) {
  std::vector<std::string> names;
  for (cl_device_id device : usable_devices(settings)) names.push_back(device_text(device, CL_DEVICE_NAME));
  return names;
}

std::shared_ptr<impl::Device> open_device(size_t index, Opening opening, const Settings& settings) {
  const ContextPtr context = Context::get(usable_devices(settings).at(index));
  if (opening == Opening::now) context->native();
  return std::make_shared<Device>(context, settings);
}

}  // namespace

Backend backend() { return {"ocl", list_devices, open_device, implementations}; }

Device::Device(const ContextPtr& context, const Settings& settings)
    : Device(context, describe_card(read_card(context->device())), settings) {}

Device::Device(ContextPtr context, DeviceInfo info, const Settings& settings)
    : gpu::Device(std::move(info), settings),
      context_(std::move(context)),
      toolchain_(toolchain_of(context_->device())) {}

std::shared_ptr<impl::Device> Device::with_group_limit(int threads) const {
  if (threads < 1 || threads >= info().max_group_size) return nullptr;
  DeviceInfo limited = info();
  limited.max_group_size = static_cast<int>(std::bit_floor<unsigned>(threads));
  return std::make_shared<Device>(context_, limited, settings());
}

std::unique_ptr<impl::Queue> Device::make_queue() {
  return std::make_unique<Queue>(*this, context_, context_->make_queue());
}

std::unique_ptr<impl::Queue> Device::borrow_queue(cl_command_queue queue) {
  require(queue != nullptr, "the OpenCL queue is null");
  require(ANYDNN_OCL_VALUE(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT) == context_->native(),
          "the OpenCL queue belongs to another context than the engine");
  require(ANYDNN_OCL_VALUE(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE) == context_->device(),
          "the OpenCL queue is on another device than the engine");
  const auto properties = ANYDNN_OCL_VALUE(cl_bitfield, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  require((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          "the OpenCL queue runs out of order; it must be an in-order one");
  ANYDNN_OCL(clRetainCommandQueue, queue);
  return std::make_unique<Queue>(*this, context_, OwnedQueue(queue));
}

}  // namespace anydnn::impl::ocl
