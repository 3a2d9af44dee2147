#include "shared/graph.hpp"

#ifdef EXAMPLES_WITH_CUDA
#include <cuda_runtime_api.h>

#include <anydnn/cuda_interop.hpp>
#include <memory>
#include <stdexcept>

namespace example {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

Launch as_graph(const anydnn::stream& queue, const Launch& enqueue) {
  if (queue.get_engine().get_backend() != "cuda") return {};
  check(cudaSetDevice(anydnn::cuda_interop::get_device(queue.get_engine())));
  cudaStream_t native = anydnn::cuda_interop::get_stream(queue);
  check(cudaStreamBeginCapture(native, cudaStreamCaptureModeThreadLocal));
  bool is_complete = true;
  try {
    enqueue();
  } catch (const anydnn::error&) {
    is_complete = false;  // an `any` engine has put a step on another device
  }
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(native, &graph));
  const std::shared_ptr<CUgraph_st> recording(graph, cudaGraphDestroy);
  if (!is_complete) return {};
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiate(&instance, graph));
  return [owned = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy), native] {
    check(cudaGraphLaunch(owned.get(), native));
  };
}

}  // namespace example
#else
example::Launch example::as_graph(const anydnn::stream& /*queue*/, const Launch& /*enqueue*/) { return {}; }
#endif
