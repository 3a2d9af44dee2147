// Just enough of cuDNN's graph API to build an operation graph and find its fastest plan.
#pragma once

#include <cudnn_graph.h>

#include "run/workload.hpp"

namespace bench::cudnn {

// Returns cuDNN's handle, set to this stream, and makes the stream's context current.
cudnnHandle_t handle_on(const anydnn::stream& stream);

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const void* values,
                  int64_t count = 1);
  Descriptor& set(cudnnBackendAttributeName_t name, const Dims& values);
  Descriptor& set(cudnnBackendAttributeName_t name, float value);
  // Keeps the parts alive.
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& parts);
  // Throws Unsupported if cuDNN refuses.
  Descriptor& finish();

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

 private:
  std::shared_ptr<void> handle_;
  std::vector<Descriptor> parts_;
};

// A tensor of a plain layout. `id` is its key in Arguments, or with `is_virtual` any other number.
Descriptor tensor(int64_t id, const Dims& dims, const Dims& strides, DataType type, bool is_virtual = false);
// result = mode(x), or mode(x, other * other_scale)
Descriptor pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const Descriptor* other, const Descriptor& result,
                     float other_scale = 1);

// One way to say the work, and the buffers that it runs on.
struct Graph {
  std::vector<Descriptor> operations;
  std::vector<Arguments> sets;
};

// Times every plan that cuDNN's heuristics offer for these graphs, and keeps the fastest.
// With `strict_f32`, plans that would narrow their inputs are left out.
Peer fastest(const anydnn::stream& stream, const std::vector<Graph>& graphs, bool strict_f32);

}  // namespace bench::cudnn
