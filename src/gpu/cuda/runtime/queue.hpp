#pragma once

#include "gpu/cuda/runtime/graph_resources.hpp"

namespace anydnn::impl::cuda {

class Queue final : public impl::Queue {
 public:
  // Without a borrowed stream it makes one of its own. A borrowed null is the default stream.
  Queue(impl::Device& device, ContextPtr context, GraphResources& graphs, std::optional<CUstream> borrowed);

  const Context& context() const { return *context_; }
  CUstream native() const { return stream_; }
  // Returns the stream to the user, who may capture it from then on.
  CUstream hand_out() const;
  // If the stream is being captured, the graph keeps this alive. The queue's context must be current.
  template <class T>
  void keep_for_graph(const std::shared_ptr<T>& resource) {
    if (const std::optional<Capture> capture = capture_of(stream_)) graphs_.keep(*capture, resource);
  }

  void wait() override;
  bool is_capturing() const override;
  Lease lease(int64_t bytes) override;

 private:
  bool may_reuse(const Scratch& scratch) const override;
  void mark_use(Scratch& scratch) noexcept override;

  ContextPtr context_;
  GraphResources& graphs_;
  std::optional<OwnStream> own_;
  CUstream stream_;
};

}  // namespace anydnn::impl::cuda
