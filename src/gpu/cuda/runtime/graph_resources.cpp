#include "gpu/cuda/runtime/graph_resources.hpp"

namespace anydnn::impl::cuda {

std::optional<Capture> capture_of(CUstream stream) {
  CUstreamCaptureStatus status{};
  Capture capture{};
#if CUDA_VERSION >= 13000
  ANYDNN_CUDA(cuStreamGetCaptureInfo, stream, &status, &capture.id, &capture.graph, nullptr, nullptr, nullptr);
#else
  ANYDNN_CUDA(cuStreamGetCaptureInfo, stream, &status, &capture.id, &capture.graph, nullptr, nullptr);
#endif
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? std::optional(capture) : std::nullopt;
}

GraphResources::Entry& GraphResources::entry_for(const Capture& capture) {
  for (Entry& entry : entries_) {
    if (entry.capture == capture.id) return entry;
  }
  // The driver's callback must not call CUDA, so it only drops the token, and the resources are released here.
  entries_.remove_if([](const Entry& entry) { return entry.token.use_count() == 1; });
  using Token = std::shared_ptr<char>;
  const Token token = std::make_shared<char>();
  auto copy = std::make_unique<Token>(token);
  CUuserObject object = nullptr;
  const CUhostFn drop = [](void* held) { delete static_cast<Token*>(held); };
  ANYDNN_CUDA(cuUserObjectCreate, &object, copy.get(), drop, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  std::ignore = copy.release();
  ANYDNN_CUDA(cuGraphRetainUserObject, capture.graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  return entries_.emplace_front(Entry{capture.id, token, {}, {}});
}

Storage GraphResources::scratch(const ContextPtr& context, const Capture& capture, CUstream stream, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  const std::thread::id thread = std::this_thread::get_id();
  std::vector<Block>& blocks = entry_for(capture).blocks;
  for (const Block& block : blocks) {
    if (block.stream == stream && block.thread == thread && block.bytes >= bytes) return block.storage;
  }
  return blocks.emplace_back(Block{stream, thread, bytes, allocate(context, bytes)}).storage;
}

void GraphResources::keep(const Capture& capture, std::shared_ptr<const void> resource) {
  const std::lock_guard lock(mutex_);
  entry_for(capture).kept.insert(std::move(resource));
}

}  // namespace anydnn::impl::cuda
