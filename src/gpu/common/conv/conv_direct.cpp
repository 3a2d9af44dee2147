// Every pass of a convolution of any shape, with a thread for each result.
#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/gemm/direct.hpp"

namespace anydnn::impl::gpu {
namespace {

template <class Convolution>
class ConvDirect {
 public:
  using Problem = Convolution;
  using Plan = NoPlan;
  static constexpr bool kIsBackward = std::is_same_v<Problem, ConvBackwardDataProblem>;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    return plan_direct(p, (kIsBackward ? p.group_oc() : p.group_ic()) * p.window.taps(), device);
  }

  ConvDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p), grid_(thread_each(p.dst.padded_elements(), device.info())) {
    Source source = conv_source("gpu/common/conv/conv_direct.cl", p);
    source.define("THREADS", grid_.threads).define("BACKWARD", kIsBackward);
    define_exact_sums(source, p, p.src, p.weights);
    define_walk(source, walk_in_memory_order(p.dst));
    emit_epilogue(source, p.epilogue, p.dst);
    kernel_ = build(device, source, "conv_direct");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST],
                      buffer_of(p_.src_zero_point, args), buffer_of(p_.weights_zero_point, args),
                      p_.dst.padded_elements());
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_, values);
  }

 private:
  const Problem& p_;
  Grid grid_;
  KernelPtr kernel_;
};

class ConvWeightsDirect {
 public:
  using Problem = ConvBackwardWeightsProblem;
  using Plan = NoPlan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) { return plan_unsplit(p, p.pixels(), device); }

  ConvWeightsDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p),
        grid_(thread_each(p.dst.padded_elements(), device.info())),
        kernel_(p, {}, {}, source(p), "conv_weights_direct", device) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DIFF_DST], p_.dst.padded_elements(), p_.pixels());
    kernel_.launch(grid_, values, args, queue);
  }

 private:
  Source source(const Problem& p) const {
    Source source = weights_gradient_source("gpu/common/conv/conv_weights_direct.cl", p);
    define_walk(source, walk_in_memory_order(p.dst));
    return source.define("THREADS", grid_.threads);
  }

  const Problem& p_;
  Grid grid_;
  SummingKernel kernel_;
};

}  // namespace

Implementation conv_direct() { return describe<ConvDirect<ConvProblem>>("conv_direct"); }
Implementation conv_backward_direct() { return describe<ConvDirect<ConvBackwardDataProblem>>("conv_backward_direct"); }
Implementation conv_weights_direct() { return describe<ConvWeightsDirect>("conv_weights_direct"); }

}  // namespace anydnn::impl::gpu
