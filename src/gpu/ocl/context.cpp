#include "gpu/ocl/context.hpp"

#include <algorithm>
#include <array>

#include "common/error.hpp"

namespace anydnn::impl::ocl {
namespace {

cl_context retain_or_create(cl_device_id device, cl_context callers) {
  if (callers != nullptr) {
    ANYDNN_OCL(clRetainContext, callers);
    return callers;
  }
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, device_value<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
  return ANYDNN_OCL_CREATE(clCreateContext, properties.data(), 1, &device, nullptr, nullptr);
}

}  // namespace

ContextPtr Context::get(cl_device_id device, cl_context callers) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<Context>> known;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const std::weak_ptr<Context>& entry) { return entry.expired(); });
  for (const std::weak_ptr<Context>& entry : known) {
    ContextPtr context = entry.lock();
    if (!context || context->device() != device) continue;
    if (callers == nullptr ? !context->is_callers_ : context->native() == callers) return context;
  }
  auto context = std::make_shared<Context>(device, callers);
  known.push_back(context);
  return context;
}

Context::Context(cl_device_id device, cl_context callers)
    : device_(device),
      is_callers_(callers != nullptr),
      context_(retain_or_create(device, callers)),
      copier_(make_queue()) {}

OwnedQueue Context::make_queue() const {
  return OwnedQueue(ANYDNN_OCL_CREATE(clCreateCommandQueue, native(), device_, 0));
}

Storage Context::allocate(int64_t bytes) const {
  const auto limit = device_value<cl_long>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  if (bytes > limit) {
    fail(anydnn_out_of_memory, "cannot allocate {} bytes on the OpenCL device: its limit for one buffer is {}", bytes,
         limit);
  }
  return own(ANYDNN_OCL_CREATE(clCreateBuffer, native(), CL_MEM_READ_WRITE, bytes, nullptr));
}

void Context::read(Buffer from, void* to, int64_t bytes) {
  finish_queues();
  ANYDNN_OCL(clEnqueueReadBuffer, copier_.get(), static_cast<cl_mem>(from.handle), CL_TRUE, from.offset, bytes, to, 0,
             nullptr, nullptr);
}

void Context::write(Buffer to, const void* from, int64_t bytes) {
  finish_queues();
  ANYDNN_OCL(clEnqueueWriteBuffer, copier_.get(), static_cast<cl_mem>(to.handle), CL_TRUE, to.offset, bytes, from, 0,
             nullptr, nullptr);
  ANYDNN_OCL(clFinish, copier_.get());  // a blocking write promises only that `from` has been read
}

void Context::finish_queues() {
  const std::lock_guard lock(mutex_);
  for (cl_command_queue queue : queues_) ANYDNN_OCL(clFinish, queue);
}

Queue::Queue(impl::Device& device, ContextPtr context, OwnedQueue native)
    : impl::Queue(device), context_(std::move(context)), native_(std::move(native)) {
  const std::lock_guard lock(context_->mutex_);
  context_->queues_.push_back(native_.get());
}

Queue::~Queue() {
  clFinish(native());  // nothing could wait for its work later
  const std::lock_guard lock(context_->mutex_);
  context_->queues_.erase(std::find(context_->queues_.begin(), context_->queues_.end(), native()));
}

}  // namespace anydnn::impl::ocl
