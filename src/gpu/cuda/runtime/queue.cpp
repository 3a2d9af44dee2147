#include "gpu/cuda/runtime/queue.hpp"

#include <atomic>

#include "common/util/error.hpp"

namespace anydnn::impl::cuda {
namespace {

// Unlike a std::thread::id, it is not given to another thread when this one ends with work still queued.
uint64_t thread_number() {
  static std::atomic<uint64_t> count = 0;
  thread_local const uint64_t number = ++count;
  return number;
}

// cudaStreamPerThread is another stream in each thread, so the order of a stream does not protect its scratch memory.
// Another thread may take a block only after the event that follows its last use.
struct LastUse {
  explicit LastUse(ContextPtr owner) : context(std::move(owner)) {
    ANYDNN_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  }
  LastUse(const LastUse&) = delete;
  LastUse& operator=(const LastUse&) = delete;
  ~LastUse() {
    const Housekeeping scope(*context);
    driver().cuEventDestroy(event);
  }

  ContextPtr context;
  CUevent event = nullptr;
  uint64_t thread = 0;
};

}  // namespace

Queue::Queue(impl::Device& device, ContextPtr context, GraphResources& graphs, std::optional<CUstream> borrowed)
    : impl::Queue(device),
      context_(std::move(context)),
      graphs_(graphs),
      stream_(borrowed ? *borrowed : own_.emplace(context_).get()) {}

CUstream Queue::hand_out() const {
  if (own_) own_->hand_out();
  return stream_;
}

void Queue::wait() {
  require(!is_capturing(), "the stream is being captured in a CUDA graph, so it cannot be waited for");
  const Housekeeping scope(*context_);
  ANYDNN_CUDA(cuStreamSynchronize, stream_);
}

bool Queue::is_capturing() const {
  const Current scope(*context_);
  CUstreamCaptureStatus status{};
  ANYDNN_CUDA(cuStreamIsCapturing, stream_, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Queue::Lease Queue::lease(int64_t bytes) {
  if (bytes == 0) return {nullptr, {}};
  const Current scope(*context_);
  const std::optional<Capture> capture = capture_of(stream_);
  if (!capture) return impl::Queue::lease(bytes);
  return {nullptr, {graphs_.scratch(context_, *capture, stream_, bytes), bytes}};
}

bool Queue::may_reuse(const Scratch& scratch) const {
  const auto* use = static_cast<const LastUse*>(scratch.last_use.get());
  if (use == nullptr || use->thread == thread_number()) return true;
  const Housekeeping scope(*context_);
  return driver().cuEventQuery(use->event) == CUDA_SUCCESS;
}

void Queue::mark_use(Scratch& scratch) noexcept {
  if (stream_ != CU_STREAM_PER_THREAD) return;
  const Housekeeping scope(*context_);
  try {
    if (!scratch.last_use) scratch.last_use = std::make_shared<LastUse>(context_);
    auto& use = *static_cast<LastUse*>(scratch.last_use.get());
    use.thread = thread_number();
    ANYDNN_CUDA(cuEventRecord, use.event, stream_);
  } catch (const std::exception&) {  // Without an event, the block is free only when the work is done.
    driver().cuStreamSynchronize(stream_);
  }
}

}  // namespace anydnn::impl::cuda
