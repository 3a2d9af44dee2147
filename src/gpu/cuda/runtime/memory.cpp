#include "gpu/cuda/runtime/memory.hpp"

#include <bit>
#include <map>
#include <shared_mutex>

#include "common/util/arithmetic.hpp"

namespace anydnn::impl::cuda {
namespace {

// The streams that only the library knows. Nobody can capture or destroy them, so any thread may wait for them.
struct PrivateStreams {
  std::shared_mutex mutex;
  std::map<CUstream, CUcontext> contexts;
};

PrivateStreams& private_streams() {
  static Immortal<PrivateStreams> streams;
  return *streams;
}

void wait_for_private_streams(const Context& context) {
  const std::shared_lock lock(private_streams().mutex);
  for (const auto& [stream, owner] : private_streams().contexts) {
    if (owner == context.get()) driver().cuStreamSynchronize(stream);
  }
}

CUdeviceptr address(Buffer buffer) { return reinterpret_cast<CUdeviceptr>(buffer.as()); }

}  // namespace

OwnStream::OwnStream(ContextPtr context) : context_(std::move(context)) {
  const Housekeeping scope(*context_);
  ANYDNN_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  const std::lock_guard lock(private_streams().mutex);
  private_streams().contexts[stream_] = context_->get();
}

OwnStream::~OwnStream() {
  const Housekeeping scope(*context_);
  driver().cuStreamSynchronize(stream_);  // Once a stream is destroyed, nothing can wait for its work.
  hand_out();
  driver().cuStreamDestroy(stream_);
}

void OwnStream::hand_out() const {
  const std::lock_guard lock(private_streams().mutex);
  private_streams().contexts.erase(stream_);
}

Storage allocate(const ContextPtr& context, int64_t bytes) {
  const Housekeeping scope(*context);
  CUdeviceptr first = 0;
  const CUresult result = driver().cuMemAlloc(&first, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    fail(anydnn_out_of_memory, "cannot allocate {} bytes on the CUDA device", bytes);
  check(result, "cuMemAlloc");
  return {std::bit_cast<void*>(first), [context, first](void*) {
            const Housekeeping freeing(*context);
            wait_for_private_streams(*context);
            driver().cuMemFree(first);
          }};
}

// cuCtxSynchronize would fail, and ruin the capture, while any stream of the context is being captured. So this waits
// for the library's own streams one by one, and leaves the caller's streams to the implicit wait of cuMemFree, which is
// the only wait for a whole context that a capture permits.
void HostCopier::wait_for_device() const {
  try {
    allocate(context_, 1);
  } catch (const error& failure) {
    if (failure.status != anydnn_out_of_memory) throw;
    check(driver().cuCtxSynchronize(), "cuCtxSynchronize");
  }
}

void HostCopier::read(Buffer from, void* to, int64_t bytes) const {
  const Housekeeping scope(*context_);
  wait_for_device();
  ANYDNN_CUDA(cuMemcpyDtoHAsync, to, address(from), bytes, stream_.get());
  ANYDNN_CUDA(cuStreamSynchronize, stream_.get());
}

void HostCopier::write(Buffer to, const void* from, const Footprint& footprint) const {
  const Housekeeping scope(*context_);
  wait_for_device();
  footprint.for_each_rectangle([&](const Footprint::Rectangle& r) {
    const std::byte* first = static_cast<const std::byte*>(from) + r.offset;
    if (r.rows == 1 || r.pitch > kMaxInt32) {  // The pitch of a 2D copy has 31 bits.
      for (int64_t at = 0; at < r.rows * r.pitch; at += r.pitch)
        ANYDNN_CUDA(cuMemcpyHtoDAsync, address(to + r.offset + at), first + at, r.row_bytes, stream_.get());
      return;
    }
    CUDA_MEMCPY2D copy{};  // NOLINT(*-invalid-enum-default-initialization): both memory types are set below.
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = first;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = address(to + r.offset);
    copy.srcPitch = copy.dstPitch = r.pitch;
    copy.WidthInBytes = r.row_bytes;
    copy.Height = r.rows;
    ANYDNN_CUDA(cuMemcpy2DAsync, &copy, stream_.get());
  });
  ANYDNN_CUDA(cuStreamSynchronize, stream_.get());
}

void HostCopier::zero(Buffer to, int64_t bytes) const {
  const Housekeeping scope(*context_);
  ANYDNN_CUDA(cuMemsetD8Async, address(to), 0, bytes, stream_.get());
  ANYDNN_CUDA(cuStreamSynchronize, stream_.get());
}

}  // namespace anydnn::impl::cuda
