// Pooling, with a channel in each lane.
#include "common/pooling.hpp"

#include "cpu/slider.hpp"

namespace anydnn::impl::cpu {
namespace {

class Pooling {
 public:
  using Problem = PoolingProblem;
  using Plan = Slider::Plan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    constexpr int64_t kMostTaps = 1 << 16;  // the error of a sum in f32 grows with its length
    if (auto declined = decline_f64(p)) return *declined;
    if (p.src.type == DataType::s32) return decline("src is s32, which has more digits than f32");
    if (p.window.taps() > kMostTaps)
      return decline("the window has {} taps; the limit is {}", p.window.taps(), kMostTaps);
    p.settle_layouts();
    return Slider::plan(p, p.window, false, device);
  }

  Pooling(const Problem& p, const Plan& plan, Device& device)
      : slider_(p, p.window, plan, bool{p.workspace()}, device),
        job_{.reduction = p.alg == algorithm::pooling_max ? Windows::Reduction::maximum : Windows::Reduction::mean,
             .counts_padding = p.alg == algorithm::pooling_avg_include_padding},
        workspace_padding_(p.workspace()) {
    if (!p.workspace()) return;
    workspace_ = View(p.workspace(), pixels_by_channels());
    job_.reduction = Windows::Reduction::maximum_and_winner;
    job_.workspace = &workspace_;
  }

  void run(const Args& args, Queue& /*queue*/) const {
    slider_.run(args, [&](const Slider::Task& /*task*/) { return job_; });
    if (job_.workspace != nullptr) workspace_padding_.clear(args[ANYDNN_ARG_WORKSPACE]);
  }

 private:
  const Slider slider_;
  Slider::Job job_;
  View workspace_;
  const Padding workspace_padding_;
};

}  // namespace

Implementation pooling() { return describe<Pooling>("pooling"); }

}  // namespace anydnn::impl::cpu
