#include "gpu/ocl/device.hpp"

#include "gpu/ocl/platforms.hpp"

namespace anydnn::impl::ocl {
namespace {

std::vector<std::string> list_devices(const Settings& settings) {
  std::vector<std::string> names;
  for (cl_device_id device : usable_devices(settings)) names.push_back(device_text(device, CL_DEVICE_NAME));
  return names;
}

std::shared_ptr<impl::Device> open_device(size_t index, const Settings& settings) {
  return std::make_shared<Device>(Context::get(usable_devices(settings).at(index)), settings);
}

}  // namespace

Backend backend() { return {"ocl", list_devices, open_device, implementations}; }

Device::Device(ContextPtr context, const Settings& settings)
    : gpu::Device(describe_card(read_card(context->device())), settings),
      context_(std::move(context)),
      toolchain_(toolchain_of(context_->device())) {}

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
