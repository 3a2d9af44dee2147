// What captured graphs need for as long as they can be launched: their scratch memory, and the modules of their
// kernels. A graph may outlive its stream and run beside other graphs, so each capture gets scratch memory of its own.
#pragma once

#include <list>
#include <optional>
#include <set>
#include <thread>

#include "gpu/cuda/runtime/memory.hpp"

namespace anydnn::impl::cuda {

struct Capture {
  cuuint64_t id;
  CUgraph graph;
};

// The capture that a stream of the current context is recording, if there is one.
std::optional<Capture> capture_of(CUstream stream);

// It releases a graph's resources some time after the graph and its instances are destroyed, or with the engine.
class GraphResources {
 public:
  // Each stream and thread of a capture has memory of its own, because their work may run at the same time.
  Storage scratch(const ContextPtr& context, const Capture& capture, CUstream stream, int64_t bytes);
  void keep(const Capture& capture, std::shared_ptr<const void> resource);

 private:
  struct Block {
    CUstream stream;
    std::thread::id thread;
    int64_t bytes;
    Storage storage;
  };
  struct Entry {
    cuuint64_t capture;
    std::shared_ptr<char> token;  // The graph holds a copy.
    std::vector<Block> blocks;
    std::set<std::shared_ptr<const void>> kept;
  };
  Entry& entry_for(const Capture& capture);

  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace anydnn::impl::cuda
