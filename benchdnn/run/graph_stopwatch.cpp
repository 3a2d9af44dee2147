#include "run/graph_stopwatch.hpp"

#include <anydnn/cuda_interop.hpp>
#include <chrono>
#include <thread>

#include "run/cuda_driver.hpp"

namespace bench {
namespace {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, CUresult (*)(Handle)>;

Owned<CUevent> make_event() {
  CUevent event = nullptr;
  BENCHDNN_CUDA(cuEventCreate, &event, CU_EVENT_DEFAULT);
  return {event, BENCHDNN_CUDA_UNCHECKED(cuEventDestroy)};
}

Owned<CUgraphExec> capture(CUstream stream, const std::function<void()>& enqueue) {
  CUgraph graph = nullptr;
  BENCHDNN_CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  try {
    enqueue();
  } catch (...) {
    BENCHDNN_CUDA_UNCHECKED(cuStreamEndCapture)(stream, &graph);
    if (graph != nullptr) BENCHDNN_CUDA(cuGraphDestroy, graph);
    throw;
  }
  BENCHDNN_CUDA(cuStreamEndCapture, stream, &graph);
  const Owned<CUgraph> owner(graph, BENCHDNN_CUDA_UNCHECKED(cuGraphDestroy));
  CUgraphExec instance = nullptr;
  BENCHDNN_CUDA(cuGraphInstantiate, &instance, graph, 0);
  return {instance, BENCHDNN_CUDA_UNCHECKED(cuGraphExecDestroy)};
}

class GraphStopwatch final : public Stopwatch {
 public:
  GraphStopwatch(const anydnn::stream& stream, Launch launch, size_t sets)
      : stream_(anydnn::cuda_interop::get_stream(stream)),
        launch_(std::move(launch)),
        count_((kFewestLaunches + sets - 1) / sets * sets),
        graph_(capture(stream_, [&] {
          for (size_t i = 0; i < count_; ++i) launch_(i % sets);
        })) {}

  double lap_us() override {
    // The first replay warms up, and keeps the GPU busy while the host enqueues the second.
    BENCHDNN_CUDA(cuGraphLaunch, graph_.get(), stream_);
    BENCHDNN_CUDA(cuEventRecord, start_.get(), stream_);
    BENCHDNN_CUDA(cuGraphLaunch, graph_.get(), stream_);
    BENCHDNN_CUDA(cuEventRecord, stop_.get(), stream_);
    BENCHDNN_CUDA(cuStreamSynchronize, stream_);
    float ms = 0;
    BENCHDNN_CUDA(cuEventElapsedTime, &ms, start_.get(), stop_.get());
    // Resting as long as it ran keeps the card under its power cap, where the order of runs would matter.
    std::this_thread::sleep_for(std::chrono::duration<float, std::milli>(std::min(2 * ms, 20.F)));
    return ms * 1e3 / static_cast<double>(count_);
  }

 private:
  static constexpr size_t kFewestLaunches = 12;

  CUstream stream_;
  Launch launch_;  // keeps alive what the graph uses
  size_t count_;
  Owned<CUgraphExec> graph_;
  Owned<CUevent> start_ = make_event();
  Owned<CUevent> stop_ = make_event();
};

}  // namespace

std::unique_ptr<Stopwatch> make_graph_stopwatch(const anydnn::stream& stream, const Launch& launch, size_t sets) {
  BENCHDNN_CUDA(cuCtxSetCurrent, anydnn::cuda_interop::get_context(stream.get_engine()));
  launch(0);
  return std::make_unique<GraphStopwatch>(stream, launch, sets);
}

double cuda_l2_bytes(const anydnn::engine& engine) {
  int bytes = 0;
  BENCHDNN_CUDA(cuDeviceGetAttribute, &bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
                anydnn::cuda_interop::get_device(engine));
  return bytes;
}

}  // namespace bench
