// The flip that lets forward kernels do backward data at unit stride.
#include "common/core/implementation.hpp"
#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {
namespace {

class Flip final : public Executable {
 public:
  Flip(const ConvBackwardDataProblem& p, impl::Device& device)
      : count_(p.weights.elements()), grid_(thread_each(count_, device.info())) {
    Source source = conv_source("gpu/common/conv/flip_weights.cl", p);
    source.define("THREADS", grid_.threads);
    define_walk(source, walk_in_memory_order(p.flipped_weights()));
    kernel_ = build(device, source, "flip_weights");
  }

  void run(const Args& args, Queue& queue) const override {
    kernel_->launch(queue, grid_, KernelArgs(args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST], count_));
  }

 private:
  int64_t count_;
  Grid grid_;
  KernelPtr kernel_;
};

}  // namespace

std::unique_ptr<Executable> build_flip(const ConvBackwardDataProblem& problem, impl::Device& device) {
  return std::make_unique<Flip>(problem, device);
}

}  // namespace anydnn::impl::gpu
