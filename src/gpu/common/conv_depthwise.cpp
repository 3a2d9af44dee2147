// Direct depthwise convolution: forward and backward data.
#include "gpu/common/depthwise.hpp"
#include "gpu/common/epilogue.hpp"
#include "gpu/common/implementations.hpp"
#include "gpu/common/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

DepthwisePass pass_of(const ConvProblem& p) { return {p.src, p.dst, p.weights, p.window, {1, 1, 1}, p.aligned}; }
DepthwisePass pass_of(const ConvBackwardDataProblem& p) {
  return DepthwisePass::backward(p.src, p.dst, p.weights, p.window, p.aligned);
}

template <class Convolution>
class Depthwise {
 public:
  using Problem = Convolution;
  using Plan = DepthwiseTiling;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.group_ic() != 1 || p.groups() == 1) {
      return decline("it has {} groups of {} input channels; it needs several of 1", p.groups(), p.group_ic());
    }
    constexpr int64_t kMostExactTaps = (1 << 24) / (255 * 255);  // whose sum a float holds
    if (is_integer(p.src.type) && p.window.taps() > kMostExactTaps) {
      return decline("the filter has {} taps; with integers the limit is {}", p.window.taps(), kMostExactTaps);
    }
    for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS}) {
      const int zero_point = ANYDNN_ARG_ATTR_ZERO_POINTS | arg;
      if (p.attr.quantization.contains(zero_point)) return decline("it does not take {}", argument_name(zero_point));
    }
    settle_depthwise_weights(p.weights);
    p.settle_layouts();
    const DepthwisePass pass = pass_of(p);
    if (const std::string obstacle = pass.obstacle(); !obstacle.empty()) return Decline{obstacle};
    const DepthwiseTiling t = depthwise_tiling(pass, device);
    return Offer<Plan>{t, t.us, {}, t.name(), p.aligned};
  }

  Depthwise(const Problem& p, const Plan& t, impl::Device& device) : p_(p), tiling_(t) {
    EpilogueForm form{.axis = 1, .run = t.run, .aligned = p.aligned};
    for (const Operand* operand : p.epilogue.operands()) {
      constexpr size_t kMostHeld = 4;
      const bool is_constant = operand->varies_only_along(1) && !operand->is_streamed(p.dst);
      if (is_constant && form.held.size() < kMostHeld) form.held.push_back(*operand);
    }
    Source source = depthwise_source("gpu/common/kernels/depthwise.cl", p, pass_of(p), t);
    source.define("BACKWARD", std::is_same_v<Problem, ConvProblem> ? 0 : 1).define("CHANNELS", p.dst.axes[1].padded);
    source.define("WEIGHTS_RUN", std::min(t.run, vector_length({&p.weights}, 0, p.aligned)));
    source.define("HELD", static_cast<int64_t>(form.held.size()));
    emit_epilogue(source, p.epilogue, p.dst, form);
    kernel_ = build(device, source, "depthwise");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST], tiling_.patches,
                      tiling_.map.height, tiling_.bands, tiling_.turns);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, tiling_.grid(), values);
  }

 private:
  const Problem& p_;
  DepthwiseTiling tiling_;
  KernelPtr kernel_;
};

}  // namespace

Implementation depthwise() { return describe<Depthwise<ConvProblem>>("depthwise"); }
Implementation depthwise_backward() { return describe<Depthwise<ConvBackwardDataProblem>>("depthwise_backward"); }

}  // namespace anydnn::impl::gpu
