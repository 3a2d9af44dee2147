#include "common/softmax.hpp"

#include "gpu/common/epilogue.hpp"
#include "gpu/common/implementations.hpp"
#include "gpu/common/rows.hpp"

namespace anydnn::impl::gpu {
namespace {

class Softmax {
 public:
  using Problem = SoftmaxProblem;
  using Plan = RowTiling;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const RowTiling t = RowTiling::choose(p, p.axis, {&p.src}, device);
    return Offer<Plan>{t, t.us(p, device), {}, {}, p.aligned};
  }

  Softmax(const Problem& p, const Plan& t, impl::Device& device) : p_(p), tiling_(t) {
    Source source = t.source("gpu/common/kernels/softmax.cl", p);
    source.define("LOGARITHM", p.alg == algorithm::softmax_log ? 1 : 0);
    kernel_ = build(device, source, "softmax");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST], tiling_.rows);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, tiling_.grid(), values);
  }

 private:
  const Problem& p_;
  RowTiling tiling_;
  KernelPtr kernel_;
};

}  // namespace

Implementation softmax() { return describe<Softmax>("softmax"); }

}  // namespace anydnn::impl::gpu
