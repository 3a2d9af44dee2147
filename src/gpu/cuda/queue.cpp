#include "gpu/cuda/queue.hpp"

#include <bit>

#include "common/error.hpp"

namespace anydnn::impl::cuda {

Storage allocate(const ContextPtr& context, int64_t bytes) {
  const Housekeeping scope(*context);
  CUdeviceptr address = 0;
  const CUresult result = driver().cuMemAlloc(&address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    fail(anydnn_out_of_memory, "cannot allocate {} bytes on the CUDA device", bytes);
  check(result, "cuMemAlloc");
  return {std::bit_cast<void*>(address), [context, address](void*) {
            const Housekeeping freeing(*context);
            driver().cuMemFree(address);  // waits for the work that is queued
          }};
}

Storage GraphScratch::get(const ContextPtr& context, CUstream stream, CUgraph graph, cuuint64_t capture,
                          int64_t bytes) {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.capture == capture && entry.stream == stream && entry.bytes >= bytes) return entry.storage;
  }
  // The driver's callback must not call CUDA, so it only drops the token, and the memory is freed here.
  entries_.remove_if([](const Entry& entry) { return entry.token.use_count() == 1; });
  const Entry& entry =
      entries_.emplace_back(Entry{capture, stream, bytes, allocate(context, bytes), std::make_shared<char>()});
  using Token = std::shared_ptr<char>;
  auto copy = std::make_unique<Token>(entry.token);
  CUuserObject object = nullptr;
  const CUhostFn drop = [](void* token) { delete static_cast<Token*>(token); };
  ANYDNN_CUDA(cuUserObjectCreate, &object, copy.get(), drop, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  std::ignore = copy.release();
  ANYDNN_CUDA(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  return entry.storage;
}

Queue::Queue(impl::Device& device, ContextPtr context, GraphScratch& graph_scratch, CUstream borrowed)
    : impl::Queue(device), context_(std::move(context)), graph_scratch_(graph_scratch), stream_(borrowed) {}

Queue::Queue(impl::Device& device, ContextPtr context, GraphScratch& graph_scratch)
    : Queue(device, std::move(context), graph_scratch, nullptr) {
  const Housekeeping scope(*context_);
  ANYDNN_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  is_owned_ = true;
}

Queue::~Queue() {
  const Housekeeping scope(*context_);
  if (!is_owned_) return;
  // Once the stream is destroyed, not even cuCtxSynchronize waits for its work.
  driver().cuStreamSynchronize(stream_);
  driver().cuStreamDestroy(stream_);
}

void Queue::wait() {
  require(!is_capturing(), "the stream is being captured in a CUDA graph, so it cannot be waited for");
  const Current scope(*context_);
  ANYDNN_CUDA(cuStreamSynchronize, stream_);
}

bool Queue::is_capturing() const {
  const Current scope(*context_);
  CUstreamCaptureStatus status{};
  ANYDNN_CUDA(cuStreamIsCapturing, stream_, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Queue::Lease Queue::lease(int64_t bytes) {
  if (bytes == 0) return {nullptr, nullptr, 0};
  const Current scope(*context_);
  CUstreamCaptureStatus status{};
  cuuint64_t capture = 0;
  CUgraph graph = nullptr;
#if CUDA_VERSION >= 13000
  ANYDNN_CUDA(cuStreamGetCaptureInfo, stream_, &status, &capture, &graph, nullptr, nullptr, nullptr);
#else
  ANYDNN_CUDA(cuStreamGetCaptureInfo, stream_, &status, &capture, &graph, nullptr, nullptr);
#endif
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return impl::Queue::lease(bytes);
  return {nullptr, graph_scratch_.get(context_, stream_, graph, capture, bytes), bytes};
}

}  // namespace anydnn::impl::cuda
