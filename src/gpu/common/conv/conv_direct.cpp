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

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) { return plan_direct(p, terms(p), device); }

  ConvDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device) : p_(p) {
    const Grid grid = thread_each(p.dst.padded_elements(), device.info());
    Source source = conv_source("gpu/common/conv/conv_direct.cl", p);
    source.define("THREADS", grid.threads).define("BACKWARD", kIsBackward).pass("count", p.dst.padded_elements());
    define_exact_sums(source, p, terms(p), p.src, p.weights);
    define_walk(source, walk_in_memory_order(p.dst));
    emit_epilogue(source, p.epilogue, p.dst);
    kernel_ = SizedKernel(device, source, "conv_direct", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST],
                      buffer_of(p_.src_zero_point, args), buffer_of(p_.weights_zero_point, args));
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  static int64_t terms(const Problem& p) { return (kIsBackward ? p.group_oc() : p.group_ic()) * p.window.taps(); }

  const Problem& p_;
  SizedKernel kernel_;
};

class ConvWeightsDirect {
 public:
  using Problem = ConvBackwardWeightsProblem;
  using Plan = NoPlan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) { return plan_unsplit(p, p.pixels(), device); }

  ConvWeightsDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : kernel_(p, {}, {}, source(p, device.info()), "conv_weights_direct",
                thread_each(p.dst.padded_elements(), device.info()), device) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes(), args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DIFF_DST]);
    kernel_.launch(values, args, queue);
  }

 private:
  static Source source(const Problem& p, const DeviceInfo& device) {
    Source source = weights_gradient_source("gpu/common/conv/conv_weights_direct.cl", p);
    define_walk(source, walk_in_memory_order(p.dst));
    source.pass("count", p.dst.padded_elements()).pass("pixels", p.pixels());
    return source.define("THREADS", usual_threads(device));
  }

  SummingKernel kernel_;
};

}  // namespace

Implementation conv_direct() { return describe<ConvDirect<ConvProblem>>("conv_direct"); }
Implementation conv_backward_direct() { return describe<ConvDirect<ConvBackwardDataProblem>>("conv_backward_direct"); }
Implementation conv_weights_direct() { return describe<ConvWeightsDirect>("conv_weights_direct"); }

}  // namespace anydnn::impl::gpu
