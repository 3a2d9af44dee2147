// The gradient of a convolution's weights on the tiled GEMM.
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/gemm/split_gemm.hpp"

namespace anydnn::impl::gpu {
namespace {

class ConvWeightsTiled {
 public:
  using Problem = ConvBackwardWeightsProblem;
  using Plan = SplitGemm;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    if (has_padding_from(p.dst, 3)) return decline("diff_weights {} has padding on a spatial axis", p.dst);
    return plan_splits(p, shape(p), device);
  }

  ConvWeightsTiled(const Problem& p, const Plan& plan, impl::Device& device)
      : kernel_(p, plan.split, {2, dst_vector_width(p), p.aligned}, source(p, plan), "conv_weights_tiled",
                plan.grid(shape(p)), device) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes(), args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DIFF_DST]);
    kernel_.launch(values, args, queue);
  }

 private:
  static GemmShape shape(const Problem& p) {
    return {p.dst.axes[1].padded, p.dst.axes[2].padded * p.window.taps(), p.pixels(), p.dst.axes[0].padded};
  }
  static int dst_vector_width(const Problem& p) { return std::gcd(std::gcd(4, p.group_ic()), p.dst.axes[2].padded); }

  static Source source(const Problem& p, const Plan& plan) {
    const GemmTiling& t = plan.tiling;
    GemmAccess access{p.src.type, p.src.type};
    access.panels = {PanelAccess::to(p.diff_dst, {1, p.group_oc()}, {4, p.window[2].out}, p.aligned),
                     PanelAccess::to(p.src, {1, dst_vector_width(p)}, {4, 1}, p.aligned)};
    access.longest_k = shape(p).size_k / plan.split.split.count;
    access.dst_vector_width = dst_vector_width(p);
    access.dst_by_row = innermost_axis(p.dst) == 1;
    Source source = weights_gradient_source("gpu/common/conv/conv_weights_tiled.cl", p);
    source.pass_divisor("padded_groups", p.dst.axes[0].padded).pass_divisor("padded_ic", p.dst.axes[2].padded);
    source.pass("pixels", p.pixels());
    define_gemm(source, shape(p), t, access);
    return source;
  }

  SummingKernel kernel_;
};

}  // namespace

Implementation conv_weights_tiled() { return describe<ConvWeightsTiled>("conv_weights_tiled"); }

}  // namespace anydnn::impl::gpu
