// Backward data: the kernel for any shape, and the flip that lets forward kernels do it at unit stride.
#include "gpu/common/conv_source.hpp"
#include "gpu/common/epilogue.hpp"
#include "gpu/common/implementations.hpp"

namespace anydnn::impl::gpu {
namespace {

Grid thread_each(int64_t count, const DeviceInfo& device) {
  return {div_up(count, usual_threads(device)), usual_threads(device)};
}

class Flip final : public Executable {
 public:
  Flip(const ConvBackwardDataProblem& p, impl::Device& device)
      : count_(p.weights.elements()), grid_(thread_each(count_, device.info())) {
    Source source = conv_source("gpu/common/kernels/flip_weights.cl", p);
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

class ConvBackwardDirect {
 public:
  using Problem = ConvBackwardDataProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const auto terms = static_cast<double>(p.group_oc() * p.window.taps());
    return Offer<Plan>{{}, direct_conv_us(p, terms, device)};
  }

  ConvBackwardDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p), grid_(thread_each(p.dst.padded_elements(), device.info())) {
    Source source = conv_source("gpu/common/kernels/conv_backward_direct.cl", p);
    source.define("THREADS", grid_.threads);
    define_walk(source, walk_in_memory_order(p.dst));
    emit_epilogue(source, p.epilogue, p.dst);
    kernel_ = build(device, source, "conv_backward_direct");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST], p_.dst.padded_elements());
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_, values);
  }

 private:
  const Problem& p_;
  Grid grid_;
  KernelPtr kernel_;
};

}  // namespace

std::unique_ptr<Executable> build_flip(const ConvBackwardDataProblem& problem, impl::Device& device) {
  return std::make_unique<Flip>(problem, device);
}

Implementation conv_backward_direct() { return describe<ConvBackwardDirect>("conv_backward_direct"); }

}  // namespace anydnn::impl::gpu
