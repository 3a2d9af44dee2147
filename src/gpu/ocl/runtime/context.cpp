#include "gpu/ocl/runtime/context.hpp"

#include <algorithm>
#include <array>

#include "common/util/error.hpp"

namespace anydnn::impl::ocl {

ContextPtr Context::get(cl_device_id device, cl_context callers) {
  static std::mutex mutex;
  static Immortal<std::vector<std::weak_ptr<Context>>> all;
  std::vector<std::weak_ptr<Context>>& known = *all;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const std::weak_ptr<Context>& entry) { return entry.expired(); });
  for (const std::weak_ptr<Context>& entry : known) {
    ContextPtr context = entry.lock();
    if (!context || context->device() != device) continue;
    if (callers == nullptr ? !context->is_callers_ : context->context_.is_made() && context->native() == callers)
      return context;
  }
  auto context = std::make_shared<Context>(device, callers);
  known.push_back(context);
  return context;
}

Context::Context(cl_device_id device, cl_context callers) : device_(device), is_callers_(callers != nullptr) {
  if (!is_callers_) return;
  ANYDNN_OCL(clRetainContext, callers);
  context_.get([&] { return OwnedContext(callers); });
}

cl_context Context::native() const {
  const auto create_own = [&] {
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, device_value<cl_context_properties>(device_, CL_DEVICE_PLATFORM), 0};
    return OwnedContext(ANYDNN_OCL_CREATE(clCreateContext, properties.data(), 1, &device_, nullptr, nullptr));
  };
  return context_.get(create_own).get();
}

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
  ANYDNN_OCL(clEnqueueReadBuffer, copier(), static_cast<cl_mem>(from.handle), CL_TRUE, from.offset, bytes, to, 0,
             nullptr, nullptr);
}

void Context::write(Buffer to, const void* from, const Footprint& footprint) {
  finish_queues();
  auto* const buffer = static_cast<cl_mem>(to.handle);
  footprint.for_each_rectangle([&](const Footprint::Rectangle& r) {
    const std::byte* first = static_cast<const std::byte*>(from) + r.offset;
    const auto start = static_cast<size_t>(to.offset + r.offset);
    const auto pitch = static_cast<size_t>(r.pitch);
    // Some drivers check a rectangle's bounds as if its last row had a gap too, so that row goes by itself.
    const auto last = static_cast<size_t>(r.rows - 1);
    const std::array<size_t, 3> origin{start % pitch, start / pitch, 0};
    const std::array<size_t, 3> host_origin{};
    const std::array<size_t, 3> region{static_cast<size_t>(r.row_bytes), last, 1};
    if (last > 0) {
      ANYDNN_OCL(clEnqueueWriteBufferRect, copier(), buffer, CL_TRUE, origin.data(), host_origin.data(), region.data(),
                 pitch, 0, pitch, 0, first, 0, nullptr, nullptr);
    }
    ANYDNN_OCL(clEnqueueWriteBuffer, copier(), buffer, CL_TRUE, start + last * pitch, r.row_bytes, first + last * pitch,
               0, nullptr, nullptr);
  });
  ANYDNN_OCL(clFinish, copier());  // A blocking write promises only that `from` has been read.
}

void Context::zero(Buffer to, int64_t bytes) {
  const cl_uchar pattern = 0;
  ANYDNN_OCL(clEnqueueFillBuffer, copier(), static_cast<cl_mem>(to.handle), &pattern, 1, to.offset, bytes, 0, nullptr,
             nullptr);
  ANYDNN_OCL(clFinish, copier());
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
  clFinish(native());  // Nothing could wait for its work later.
  const std::lock_guard lock(context_->mutex_);
  context_->queues_.erase(std::find(context_->queues_.begin(), context_->queues_.end(), native()));
}

}  // namespace anydnn::impl::ocl
