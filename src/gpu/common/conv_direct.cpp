// The convolution that takes every shape, layout and type, and needs no scratchpad.
#include "gpu/common/conv_source.hpp"
#include "gpu/common/epilogue.hpp"
#include "gpu/common/implementations.hpp"

namespace anydnn::impl::gpu {
namespace {

class ConvDirect {
 public:
  using Problem = ConvProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    return Offer<Plan>{{}, direct_conv_us(p, static_cast<double>(p.group_ic() * p.window.taps()), device)};
  }

  ConvDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device) : p_(p) {
    const int threads = usual_threads(device.info());
    grid_ = {div_up(p.dst.padded_elements(), threads), threads};

    Source source = conv_source("gpu/common/kernels/conv_direct.cl", p);
    source.define("THREADS", threads).define("INTEGER", p.is_integer() ? 1 : 0);
    source.define("STORE_SUM", p.is_integer() && p.dst.type == DataType::s32 && p.epilogue.steps.empty() ? 1 : 0);
    if (p.src_zero_point) define_tensor(source, "src_zero", p.src_zero_point.tensor, p.src);
    if (p.weights_zero_point) source.define("WEIGHTS_ZERO_T", p.weights_zero_point.tensor.type);
    define_walk(source, walk_in_memory_order(p.dst));
    emit_epilogue(source, p.epilogue, p.dst);
    kernel_ = build(device, source, "conv_direct");
  }

  void run(const Args& args, Queue& queue) const {
    const auto optional = [&](const Operand& operand) { return operand ? args[operand.arg] : Buffer{}; };
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST], optional(p_.src_zero_point),
                      optional(p_.weights_zero_point), p_.dst.padded_elements());
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_, values);
  }

 private:
  const Problem& p_;
  Grid grid_;
  KernelPtr kernel_;
};

}  // namespace

Implementation conv_direct() { return describe<ConvDirect>("conv_direct"); }

}  // namespace anydnn::impl::gpu
