#include <algorithm>

#include "anydnn/ocl_interop.hpp"
#include "common/runtime/engine.hpp"
#include "gpu/ocl/runtime/device.hpp"

namespace anydnn::ocl_interop {
namespace {

namespace ocl = impl::ocl;
using impl::require;

ocl::Device& device_of(const engine& owner) {
  const impl::Engine& given = impl::unwrap(owner, "engine");
  auto* device = dynamic_cast<ocl::Device*>(&given.home());
  if (device == nullptr) impl::fail(anydnn_invalid_arguments, "the engine is on {}, not on OpenCL", to_string(given));
  return *device;
}

}  // namespace

engine make_engine(cl_device_id device, cl_context context) {
  require(device != nullptr && context != nullptr, "the OpenCL {} is null", device == nullptr ? "device" : "context");
  const auto members = ANYDNN_OCL_LIST(cl_device_id, clGetContextInfo, context, CL_CONTEXT_DEVICES);
  require(std::find(members.begin(), members.end(), device) != members.end(),
          "the OpenCL device is not among the {} of the context", members.size());
  impl::Settings settings = impl::Settings::from_environment();
  std::vector<std::shared_ptr<impl::Device>> devices{
      std::make_shared<ocl::Device>(ocl::Context::get(device, context), settings)};
  return engine(std::make_shared<impl::Engine>(engine::kind::gpu, std::move(devices), std::move(settings)));
}

stream make_stream(const engine& owner, cl_command_queue native) {
  return stream(std::make_shared<impl::Stream>(owner.object(), device_of(owner).borrow_queue(native)));
}

memory make_memory(const memory::desc& descriptor, const engine& owner, cl_mem buffer) {
  memory result(descriptor, owner, nullptr);
  set_mem_object(result, buffer);
  return result;
}

void set_mem_object(const memory& tensor, cl_mem buffer) {
  ocl::Device& device = device_of(tensor.get_engine());
  require(buffer != nullptr, "the OpenCL buffer is null");
  require(ANYDNN_OCL_VALUE(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) == device.context().native(),
          "the OpenCL buffer belongs to another context than the engine");
  const auto bytes = ANYDNN_OCL_VALUE(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  impl::Memory& held = *tensor.object();
  const int64_t needed = held.desc.tensor().end_bytes();
  require(std::cmp_greater_equal(bytes, needed), "the OpenCL buffer has {} bytes, but {} needs {}", bytes,
          held.desc.tensor(), needed);
  ANYDNN_OCL(clRetainMemObject, buffer);
  held.storage = ocl::own(buffer);
  held.device = &device;
  held.buffer = {buffer, 0};
  held.bytes = static_cast<int64_t>(std::min(bytes, held.desc.get_size()));
}

cl_device_id get_device(const engine& owner) { return device_of(owner).context().device(); }
cl_context get_context(const engine& owner) { return device_of(owner).context().native(); }

cl_command_queue get_command_queue(const stream& queue) {
  device_of(queue.get_engine());
  return static_cast<ocl::Queue&>(queue.object()->home()).native();
}

cl_mem get_mem_object(const memory& tensor) {
  device_of(tensor.get_engine());
  require(!tensor.object()->on_host(), "the memory borrows a host pointer, so it has no OpenCL buffer");
  return static_cast<cl_mem>(tensor.get_data_handle());
}

}  // namespace anydnn::ocl_interop
