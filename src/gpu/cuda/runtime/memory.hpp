// Allocating device memory, and copying to and from the host. None of it disturbs another thread's capture of a graph.
#pragma once

#include "common/core/device.hpp"
#include "gpu/cuda/runtime/driver.hpp"

namespace anydnn::impl::cuda {

// A stream that the library made. It does not block, and is not blocked by, the default stream.
class OwnStream {
 public:
  explicit OwnStream(ContextPtr context);
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream();

  CUstream get() const { return stream_; }
  // The caller gets the handle and may start a capture at any time, so other threads must no longer wait for it.
  void hand_out() const;

 private:
  ContextPtr context_;
  CUstream stream_ = nullptr;
};

Storage allocate(const ContextPtr& context, int64_t bytes);

// These are the functions of impl::Device, on a stream of their own.
class HostCopier {
 public:
  explicit HostCopier(const ContextPtr& context) : context_(context), stream_(context) { stream_.hand_out(); }
  void read(Buffer from, void* to, int64_t bytes) const;
  void write(Buffer to, const void* from, const Footprint& footprint) const;
  void zero(Buffer to, int64_t bytes) const;

 private:
  void wait_for_device() const;

  ContextPtr context_;
  OwnStream stream_;
};

}  // namespace anydnn::impl::cuda
