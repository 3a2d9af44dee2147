// Winograd convolution in one kernel. Nothing but src, U and dst touches memory, so it wins where channels are few.
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/winograd/winograd.hpp"

namespace anydnn::impl::gpu {
namespace {

// winograd_fused.cl explains the fields.
struct Tiling {
  int m;
  int block_oc, block_t, slice;
  int own_p, own_t;
  double share_of_peak;

  int span() const { return m + 2; }
  int threads() const { return span() * span() / own_p * (block_oc / 4) * (block_t / own_t); }
  int local_bytes() const {
    return 4 * std::max(slice * (span() * (span() * block_t + 16) + 4), span() * span() * block_oc * block_t / 4);
  }
  int64_t groups(const ConvProblem& p) const {
    return div_up(count_tiles(p, m), block_t) * div_up(p.group_oc(), block_oc);
  }
};

constexpr std::array<Tiling, 5> kTilings{{
    {.m = 2, .block_oc = 64, .block_t = 32, .slice = 8, .own_p = 4, .own_t = 8, .share_of_peak = 0.52},
    {.m = 2, .block_oc = 32, .block_t = 16, .slice = 8, .own_p = 2, .own_t = 4, .share_of_peak = 0.4},
    {.m = 4, .block_oc = 64, .block_t = 16, .slice = 8, .own_p = 3, .own_t = 8, .share_of_peak = 0.58},
    {.m = 4, .block_oc = 32, .block_t = 16, .slice = 8, .own_p = 3, .own_t = 4, .share_of_peak = 0.41},
    {.m = 6, .block_oc = 32, .block_t = 16, .slice = 8, .own_p = 4, .own_t = 8, .share_of_peak = 0.38},
}};

double estimate_us(const ConvProblem& p, const Tiling& t, const DeviceInfo& device) {
  constexpr double kEndsInChannels = 9;   // The start and the output transform cost as much as this many channels.
  constexpr double kColdChannelUs = 0.1;  // The first groups wait for each channel's filters to come from memory.
  const double channels = static_cast<double>(round_up(p.group_ic(), t.slice)) + kEndsInChannels;
  const double channel_us =
      2. * t.span() * t.span() * t.block_oc * t.block_t / (t.share_of_peak * device.f32_rate / device.compute_units);
  const auto waves = static_cast<double>(div_up(t.groups(p), device.compute_units));
  return roofline_us(device, channels * (waves * channel_us + kColdChannelUs), 1.3 * p.argument_bytes());
}

template <int kM>
class WinogradFused {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    WinogradSideKernels::Plan side_kernels;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto refusal = admit_to_winograd(p, kM, device)) return *refusal;
    const WinogradSideKernels::Plan side_kernels = WinogradSideKernels::plan(p, kM, device);
    std::vector<Offer<Plan>> offers;
    for (const Tiling& t : kTilings) {
      if (t.m != kM || t.threads() > device.max_group_size || t.local_bytes() > device.shared_per_group) continue;
      offers.push_back({.plan = {t, side_kernels},
                        .us = side_kernels.us + estimate_us(p, t, device),
                        .scratch = side_kernels.scratch,
                        .variant = fmt::format("{}x{}", t.block_oc, t.block_t),
                        .needs_alignment = p.aligned});
    }
    if (!offers.empty()) return offers;
    return decline("no tiling fits groups of {} threads with {} bytes of shared memory", device.max_group_size,
                   device.shared_per_group);
  }

  WinogradFused(const Problem& p, const Plan& plan, impl::Device& device)
      : p_(p), side_kernels_(p, plan.side_kernels, device) {
    const Tiling& t = plan.tiling;
    Source source = winograd_source("gpu/common/winograd/winograd_fused.cl", p, kM, t.slice);
    source.define("BLOCK_OC", t.block_oc).define("BLOCK_T", t.block_t);
    source.define("OWN_P", t.own_p).define("OWN_T", t.own_t);
    kernel_ = SizedKernel(device, source, "winograd_fused", {t.groups(p), t.threads()});
  }

  void run(const Args& args, Queue& queue) const {
    const Buffer filters = side_kernels_.run(args, queue);
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], filters, args[ANYDNN_ARG_DST]);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  WinogradSideKernels side_kernels_;
  SizedKernel kernel_;
};

constexpr algorithm kWinograd = algorithm::convolution_winograd;

}  // namespace

Implementation winograd_fused_m2() { return describe<WinogradFused<2>>("winograd_fused:m2", kWinograd); }
Implementation winograd_fused_m4() { return describe<WinogradFused<4>>("winograd_fused:m4", kWinograd); }
Implementation winograd_fused_m6() { return describe<WinogradFused<6>>("winograd_fused:m6", kWinograd); }

}  // namespace anydnn::impl::gpu
