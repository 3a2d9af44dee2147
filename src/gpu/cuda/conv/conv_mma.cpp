// Every pass of a convolution on the tensor cores of sm_80 and later, for any channel count and alignment.
#include "gpu/cuda/conv/conv_gemm.hpp"
#include "gpu/cuda/gemm/ampere/ampere_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

using Pass = ConvGemm::Pass;

AmpereKernel::Factors factors_of(const ConvGemm& gemm) {
  const ConvProblem& p = gemm.layer;
  const auto factor = [&](int id, const Tensor& tensor, int axis, int64_t channels) {
    return AmpereKernel::Factor(id, tensor, axis, channels, p.aligned);
  };
  const bool is_gradient = gemm.pass == Pass::weights;
  const int inner = gemm.pass == Pass::forward || gemm.shape.b_mn_major[0] ? 2 : 1;
  const auto a = is_gradient ? factor(ANYDNN_ARG_DIFF_DST, p.dst, 1, p.group_oc())
                             : factor(ANYDNN_ARG_SRC, p.src, 1, gemm.shape.channels);
  const auto b = is_gradient ? factor(ANYDNN_ARG_SRC, p.src, 1, p.group_ic())
                             : factor(ANYDNN_ARG_WEIGHTS, p.weights, inner, p.weights.size(inner));
  return {a, a, b, b};
}

template <class Concrete>
class ConvMma : public AmpereKernel {
 public:
  using Problem = Concrete;

  static Answer<Plan> plan(Problem& p, const PlanContext& device) {
    if (const auto refusal = check_for_tensor_cores(p, device, false)) return *refusal;
    std::vector<Offer<Plan>> offers;
    for (const std::shared_ptr<ConvGemm>& gemm : lower(p, false, device)) {
      if (const auto refusal = check_counts(*gemm)) return *refusal;
      offer(gemm, factors_of(*gemm), device, offers);
    }
    return offers;
  }

  ConvMma(const Problem& /*problem*/, const Plan& plan, Device& device)
      : ConvMma(plan, static_cast<const ConvGemm&>(*plan.gemm), device) {}

 private:
  ConvMma(const Plan& plan, const ConvGemm& gemm, Device& device)
      : AmpereKernel(plan, gemm.source("mma"), gemm.entry("mma").c_str(), device) {}
};

}  // namespace

Implementation conv_mma() { return describe<ConvMma<ConvProblem>>("mma"); }
Implementation conv_phases_mma() { return describe<ConvMma<ConvBackwardDataProblem>>("mma_phases"); }
Implementation conv_weights_mma() { return describe<ConvMma<ConvBackwardWeightsProblem>>("mma"); }

}  // namespace anydnn::impl::cuda
