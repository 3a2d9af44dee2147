// Forward convolution on the tensor cores of every card from sm_80 on.
#include <cmath>

#include "gpu/common/conv_source.hpp"
#include "gpu/cuda/mma_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

using gpu::ConvStaging;

constexpr int kSliceBytes = 64;
constexpr int kStages = 4;

struct Tiling {
  int m, n;
  int warps_m, warps_n;
  double share_of_peak;  // larger tiles for each warp need fewer loads for each multiplication

  int shared_bytes() const { return kStages * (m + n) * kSliceBytes; }
};

constexpr std::array<Tiling, 5> kTilings{
    {{128, 128, 2, 2, 0.8}, {128, 64, 2, 2, 0.6}, {64, 64, 2, 2, 0.45}, {128, 32, 4, 1, 0.4}, {32, 32, 2, 1, 0.2}}};

int64_t tiles(const ConvProblem& p, const Tiling& t) {
  return div_up(p.pixels(), t.m) * div_up(p.group_oc(), t.n) * p.groups();
}

double estimate_us(const ConvProblem& p, const Tiling& t, const DeviceInfo& device) {
  constexpr double kSliceLatencyUs = 0.2;
  const int64_t element = size_of(p.src.type);
  const double peak = mma_rate(device, p.src.type);
  const double narrowness = std::sqrt(16. / static_cast<double>(run_of(p.src, 1, p.group_ic(), p.aligned) * element));
  const double slice_us =
      2. * t.m * t.n * kSliceBytes / static_cast<double>(element) / (t.share_of_peak * peak / device.units);
  const auto slices = static_cast<double>(div_up(p.group_ic() * p.window.taps() * element, kSliceBytes) + kStages);
  const auto rounds = static_cast<double>(div_up(tiles(p, t), device.units));
  return roofline_us(device, slices * narrowness * std::max(rounds * slice_us, kSliceLatencyUs),
                     1.2 * p.argument_bytes());
}

class ConvMma : public MmaKernel {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    std::shared_ptr<const ConvStaging> staging;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (device.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", device.arch);
    if (const auto refusal = check_for_tensor_cores(p)) return *refusal;
    p.settle_layouts();
    const ConvStaging::Needs needs{!gpu::has_channels_inside(p.src, 1), !gpu::has_channels_inside(p.weights, 2),
                                   !gpu::has_channels_inside(p.dst, 1)};
    const auto staging = std::make_shared<const ConvStaging>(p, device, needs);
    std::vector<Offer<Plan>> offers;
    offers.reserve(kTilings.size());
    for (const Tiling& t : kTilings) {
      const double us = staging->us() + estimate_us(staging->inner(), t, device);
      offers.push_back({{t, staging}, us, staging->ledger(), fmt::format("{}x{}", t.m, t.n), p.aligned});
    }
    return offers;
  }

  ConvMma(const Problem& /*problem*/, const Plan& plan, Device& device) : MmaKernel(plan.staging, device) {
    const ConvProblem& p = plan.staging->inner();
    const Tiling& t = plan.tiling;
    gpu::Source source = gpu::conv_source("gpu/cuda/kernels/conv_mma.cu", p);
    source.define("TILE_M", t.m).define("TILE_N", t.n).define("STAGES", kStages);
    source.define("WARPS_M", t.warps_m).define("WARPS_N", t.warps_n);
    source.define("SRC_RUN", run_of(p.src, 1, p.group_ic(), p.aligned));
    source.define("WEIGHTS_RUN", run_of(p.weights, 2, p.group_ic(), p.aligned));
    build(device, source, "conv_mma", {tiles(p, t), 32 * t.warps_m * t.warps_n, t.shared_bytes()}, p.pixels());
  }
};

}  // namespace

Implementation conv_mma() { return describe<ConvMma>("mma"); }

}  // namespace anydnn::impl::cuda
