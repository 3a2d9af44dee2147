// The register-tiled implicit GEMM: strict f32 arithmetic, any layout, no scratchpad.
#include <cmath>
#include <numeric>

#include "gpu/common/conv_source.hpp"
#include "gpu/common/epilogue.hpp"
#include "gpu/common/implementations.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr int kSlice = 16;

struct Tiling {
  int m, n;
  int threads_m, threads_n;
  double share_of_peak;  // larger blocks of registers need fewer loads for each multiplication
  int teams = 1;         // of threads_m x threads_n, which share the depth; several need n <= 2 * kSlice

  int threads() const { return teams * threads_m * threads_n; }
  int shared_bytes() const { return 2 * teams * kSlice * (m + n + 8) * 4; }
  std::string name() const { return fmt::format("{}x{}{}", m, n, teams > 1 ? fmt::format(":teams{}", teams) : ""); }
};

constexpr std::array<Tiling, 6> kTilings{{{128, 128, 16, 16, 0.85},
                                          {128, 64, 16, 8, 0.88},
                                          {32, 64, 4, 16, 0.68},
                                          {128, 16, 32, 4, 0.4},
                                          {32, 32, 8, 8, 0.54},
                                          {32, 32, 8, 8, 0.5, 4}}};

int64_t padded_pixels(const ConvProblem& p) { return p.dst.axes[0].padded * p.window.out_pixels(); }
int64_t padded_oc(const ConvProblem& p) { return p.group_oc() + p.dst.axes[1].padded - p.dst.size(1); }

int64_t tiles(const ConvProblem& p, const Tiling& t) {
  return div_up(padded_pixels(p), t.m) * div_up(padded_oc(p), t.n) * p.groups();
}

double estimate_us(const ConvProblem& p, const Tiling& t, const DeviceInfo& device) {
  constexpr double kSliceLatencyUs = 0.6;  // of its loads, which only other groups can hide
  const int slice = t.teams * kSlice;
  const auto slices = static_cast<double>(div_up(p.group_ic() * p.window.taps(), slice) + 2);  // 2: start and end
  const double slice_us = 2. * t.m * t.n * slice / (t.share_of_peak * device.f32_rate / device.units);
  const auto rounds = static_cast<double>(div_up(tiles(p, t), device.units));
  return roofline_us(device, slices * std::hypot(rounds * slice_us, kSliceLatencyUs), 1.3 * p.argument_bytes());
}

class ConvTiled {
 public:
  using Problem = ConvProblem;
  using Plan = Tiling;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.is_integer()) return decline("src is {}; it takes floating-point types", p.src.type);
    p.settle_layouts();
    if (p.dst.padded_elements() != padded_pixels(p) * p.dst.axes[1].padded) {
      return decline("dst {} has padding on a spatial axis", p.dst);
    }
    std::vector<Offer<Plan>> offers;
    for (const Tiling& t : kTilings) {
      if (t.threads() > device.max_group_size || t.shared_bytes() > device.shared_per_group || tiles(p, t) > kMaxInt32)
        continue;
      offers.push_back({t, estimate_us(p, t, device), {}, t.name(), p.aligned});
    }
    if (!offers.empty()) return offers;
    return decline("no tiling fits groups of {} threads with {} bytes of shared memory", device.max_group_size,
                   device.shared_per_group);
  }

  ConvTiled(const Problem& p, const Plan& t, impl::Device& device) : p_(p), grid_{tiles(p, t), t.threads()} {
    // Vectors hold up to 4 channels, all of one group.
    const auto run_of = [&](const Tensor& tensor, int axis, int64_t channels) {
      return std::gcd<int64_t>(std::gcd<int64_t>(4, channels), vector_length({&tensor}, axis, p.aligned));
    };
    const bool taps_inside = p.window.taps() > 1 && innermost_axis(p.weights) > 2 && innermost_axis(p.src) != 1;
    const int dst_run = static_cast<int>(run_of(p.dst, 1, p.group_oc()));

    Source source = conv_source("gpu/common/kernels/conv_tiled.cl", p);
    source.define("TILE_M", t.m)
        .define("TILE_N", t.n)
        .define("THREADS_M", t.threads_m)
        .define("THREADS_N", t.threads_n);
    source.define("TEAMS", t.teams);
    source.define("PADDED_OC", padded_oc(p)).define("TAPS_INSIDE", taps_inside ? 1 : 0);
    source.define("SRC_RUN", taps_inside ? 1 : run_of(p.src, 1, p.group_ic()));
    source.define("WEIGHTS_RUN", taps_inside ? 1 : run_of(p.weights, 2, p.group_ic())).define("DST_RUN", dst_run);
    source.define("SRC_BY_PIXEL", innermost_axis(p.src) != 1 ? 1 : 0)
        .define("DST_BY_PIXEL", innermost_axis(p.dst) != 1 ? 1 : 0);
    emit_epilogue(source, p.epilogue, p.dst, {.axis = 1, .run = dst_run, .aligned = p.aligned});
    kernel_ = build(device, source, "conv_tiled");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST], p_.pixels(),
                      padded_pixels(p_));
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_, values);
  }

 private:
  const Problem& p_;
  Grid grid_;
  KernelPtr kernel_;
};

}  // namespace

Implementation conv_tiled() { return describe<ConvTiled>("conv_tiled"); }

}  // namespace anydnn::impl::gpu
