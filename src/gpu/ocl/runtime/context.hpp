// A context with one of its devices, and the queues that streams have there.
#pragma once

#include <mutex>

#include "common/core/device.hpp"
#include "common/util/cache.hpp"
#include "gpu/ocl/runtime/api.hpp"

namespace anydnn::impl::ocl {

class Context;
using ContextPtr = std::shared_ptr<Context>;

class Context {
 public:
  // Engines on the same device and context share one object, and so can use each other's memories and streams.
  // With no context, it is the library's own for that device.
  static ContextPtr get(cl_device_id device, cl_context callers = nullptr);
  Context(cl_device_id device, cl_context callers);

  // The library's own context is created at the first call.
  cl_context native() const;
  cl_device_id device() const { return device_; }

  OwnedQueue make_queue() const;
  Storage allocate(int64_t bytes) const;
  // These wait for every stream first.
  void read(Buffer from, void* to, int64_t bytes);
  void write(Buffer to, const void* from, const Footprint& footprint);

  void zero(Buffer to, int64_t bytes);

 private:
  friend class Queue;
  void finish_queues();
  cl_command_queue copier() const {
    return copier_.get([&] { return make_queue(); }).get();
  }

  cl_device_id device_;
  bool is_callers_;
  Once<OwnedContext> context_;
  Once<OwnedQueue> copier_;
  std::mutex mutex_;
  std::vector<cl_command_queue> queues_;
};

class Queue final : public impl::Queue {
 public:
  Queue(impl::Device& device, ContextPtr context, OwnedQueue native);
  ~Queue() override;

  cl_command_queue native() const { return native_.get(); }
  void wait() override { ANYDNN_OCL(clFinish, native()); }

 private:
  ContextPtr context_;
  OwnedQueue native_;
};

// Takes over one reference to a buffer. OpenCL itself keeps the buffer until the work that is queued has ended.
inline Storage own(cl_mem buffer) { return std::shared_ptr<_cl_mem>(buffer, Releaser<clReleaseMemObject>()); }

}  // namespace anydnn::impl::ocl
