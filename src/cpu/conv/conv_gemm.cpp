// Convolution as a product of patches and panels, for any window, layout and type but f64.
#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/zero_points.hpp"

namespace anydnn::impl::cpu {
namespace {

class ConvGemm {
 public:
  using Problem = ConvProblem;
  using Plan = Gemm::Plan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = ExactnessGuard::check(p, Gemm::largest_sum(p))) return *declined;
    if (auto declined = decline_pixel_blocks(p.src)) return *declined;
    if (p.weights.any) p.weights = Panels::packed_layout(p, isa_of(device));
    p.settle_layouts();
    ScratchLedger ledger;
    const Plan plan(p, {}, device, ledger);
    return Offer<Plan>{.plan = plan, .us = plan.blocking.us, .scratch = ledger, .variant = name_of(isa_of(device))};
  }

  ConvGemm(const Problem& p, const Plan& plan, Device& device)
      : guard_(p, Gemm::largest_sum(p), device),
        gemm_(p, plan, device),
        epilogue_(gemm_.make_epilogue(p, pixels_by_channels())) {}

  void run(const Args& args, Queue& queue) const {
    if (guard_.took_over(args, queue)) return;
    gemm_.for_each_task([&](const Gemm::Task& task) { gemm_.finish(args, task, epilogue_); });
    epilogue_.clear_padding(args);
  }

 private:
  const ExactnessGuard guard_;
  const Gemm gemm_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation conv_gemm() { return describe<ConvGemm>("gemm"); }

}  // namespace anydnn::impl::cpu
