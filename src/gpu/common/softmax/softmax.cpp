#include "common/problems/softmax.hpp"

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/reduce/rows.hpp"

namespace anydnn::impl::gpu {
namespace {

template <class Pass>
class Softmax {
 public:
  using Problem = Pass;
  using Plan = RowTiling;
  static constexpr bool kIsBackward = std::is_same_v<Pass, SoftmaxBackwardProblem>;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    std::vector<const Tensor*> inputs{&p.src};
    if constexpr (kIsBackward) inputs.push_back(&p.result);
    const RowTiling t = RowTiling::choose(p, p.axis, inputs, device).for_changing_lengths(p, device);
    return Offer<Plan>{.plan = t, .us = t.us(p, device), .needs_alignment = p.aligned};
  }

  Softmax(const Problem& p, const Plan& t, impl::Device& device) : p_(p) {
    Source source =
        t.source(kIsBackward ? "gpu/common/softmax/softmax_backward.cl" : "gpu/common/softmax/softmax.cl", p);
    if constexpr (kIsBackward) define_tensor(source, "result", p.result);
    source.define("LOGARITHM", p.alg == algorithm::softmax_log);
    kernel_ = SizedKernel(device, source, kIsBackward ? "softmax_backward" : "softmax", t.grid());
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST]);
    if (kIsBackward) values.add(args[kArgSaved]);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  SizedKernel kernel_;
};

}  // namespace

Implementation softmax() { return describe<Softmax<SoftmaxProblem>>("softmax"); }
Implementation softmax_backward() { return describe<Softmax<SoftmaxBackwardProblem>>("softmax_backward"); }

}  // namespace anydnn::impl::gpu
