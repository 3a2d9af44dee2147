#pragma once

#include <list>
#include <mutex>

#include "common/device.hpp"
#include "gpu/cuda/driver.hpp"

namespace anydnn::impl::cuda {

Storage allocate(const ContextPtr& context, int64_t bytes);

// The scratch memory of captured graphs. A graph may outlive its stream and run beside other graphs, so each capture
// gets memory of its own, which is freed some time after the graph and its instances are destroyed.
class GraphScratch {
 public:
  Storage get(const ContextPtr& context, CUstream stream, CUgraph graph, cuuint64_t capture, int64_t bytes);

 private:
  struct Entry {
    cuuint64_t capture;
    CUstream stream;
    int64_t bytes;
    Storage storage;
    std::shared_ptr<char> token;  // the graph holds a copy
  };
  std::mutex mutex_;
  std::list<Entry> entries_;
};

class Queue final : public impl::Queue {
 public:
  // Makes a stream of its own.
  Queue(impl::Device& device, ContextPtr context, GraphScratch& graph_scratch);
  Queue(impl::Device& device, ContextPtr context, GraphScratch& graph_scratch, CUstream borrowed);
  ~Queue() override;

  const Context& context() const { return *context_; }
  CUstream native() const { return stream_; }
  void wait() override;
  bool is_capturing() const override;
  Lease lease(int64_t bytes) override;

 private:
  ContextPtr context_;
  GraphScratch& graph_scratch_;
  CUstream stream_ = nullptr;
  bool is_owned_ = false;
};

}  // namespace anydnn::impl::cuda
