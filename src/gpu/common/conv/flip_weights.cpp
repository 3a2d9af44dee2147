// The flip that lets forward kernels do backward data at unit stride.
#include "common/core/implementation.hpp"
#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {
namespace {

class Flip final : public Executable {
 public:
  Flip(const ConvBackwardDataProblem& p, impl::Device& device) {
    const Grid grid = thread_each(p.weights.elements(), device.info());
    Source source("gpu/common/conv/flip_weights.cl");
    source.define("THREADS", grid.threads).pass("count", p.weights.elements());
    for (int i = 0; i < 3; ++i) source.define(fmt::format("TAPS_{}", "DHW"[i]), p.window[i].taps);
    define_index_type(source, p);
    define_tensor(source, "weights", p.weights);
    define_walk(source, walk_in_memory_order(p.flipped_weights()));
    kernel_ = SizedKernel(device, source, "flip_weights", grid);
  }

  void run(const Args& args, Queue& queue) const override {
    kernel_.launch(queue, KernelArgs(kernel_.sizes, args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST]));
  }

 private:
  SizedKernel kernel_;
};

}  // namespace

std::unique_ptr<Executable> build_flip(const ConvBackwardDataProblem& problem, impl::Device& device) {
  return std::make_unique<Flip>(problem, device);
}

}  // namespace anydnn::impl::gpu
