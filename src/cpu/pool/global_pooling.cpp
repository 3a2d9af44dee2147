// An average over the whole image, as a reduction. That runs along the pixels where they are innermost, and shares them
// among the threads.
#include "common/core/nested.hpp"
#include "common/problems/pooling.hpp"
#include "common/problems/reduction.hpp"

namespace anydnn::impl::cpu {

ANYDNN_DECLARE_IMPL(reduction)

namespace {

// The sums are divided by an operand at this id, which pooling does not use. A reciprocal would round twice.
constexpr int kCountArg = ANYDNN_ARG_WEIGHTS;

class GlobalPooling {
 public:
  using Problem = PoolingProblem;
  using Plan = NestedPlan;

  static Answer<Plan> plan(Problem& p, const PlanContext& context) {
    if (p.alg == algorithm::pooling_max || p.src.type == DataType::s32) return decline("it takes averages, and no s32");
    const auto is_whole = [](const WindowAxis& a) {
      return a.out == 1 && a.taps == a.in && a.extent() == a.in && a.pad == 0;
    };
    if (p.window.taps() == 1 || !std::ranges::all_of(p.window.axes, is_whole))
      return decline("its one window must be the whole image, of several pixels");
    p.settle_layouts();
    constexpr int64_t kFewestPixels = 1024;
    if (p.src.stride(1) == 1 && p.window.taps() < kFewestPixels)
      return decline("cpu:pooling is faster for channels-last images of under {} pixels", kFewestPixels);
    auto sum = nested_in<ReductionProblem>(p, primitive::kind::reduction);
    sum.src = p.src;
    sum.dst = p.dst;
    sum.epilogue = p.epilogue;
    const Operand count{kCountArg, Tensor::row_major({1, 1, 1, 1, 1}, DataType::f32)};
    sum.epilogue.steps.insert(sum.epilogue.steps.begin(),
                              {.kind = Step::Kind::binary, .alg = algorithm::binary_div, .operand = count});
    return plan_nested(reduction(), sum, context);
  }

  GlobalPooling(const Problem& p, const Plan& plan, Device& device)
      : count_(static_cast<float>(p.window.taps())), reduction_(plan, device) {}

  void run(const Args& args, Queue& queue) const {
    float count = count_;
    Args own = args;
    own.set(kCountArg, {&count, 0});
    reduction_.run(own, queue);
  }

 private:
  const float count_;
  const NestedPrimitive reduction_;
};

}  // namespace

Implementation global_pooling() { return describe<GlobalPooling>("global_pooling"); }

}  // namespace anydnn::impl::cpu
