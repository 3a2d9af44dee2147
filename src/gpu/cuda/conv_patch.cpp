// Forward convolution over a few 16-bit channels, on the tensor cores of every card from sm_80 on.
#include "gpu/common/conv_source.hpp"
#include "gpu/cuda/mma_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

using gpu::ConvStaging;

constexpr int kThreads = 128;
constexpr int kMostChannels = 8;
constexpr int kMostSteps = 32;    // the loop over the depth is unrolled
constexpr int kMostFetched = 48;  // registers of a thread that hold the next patch

// Mirrors the constants of kernels/conv_patch.cu.
struct Tiling {
  Tiling(const ConvProblem& p, int rows_per_warp) : rows(rows_per_warp), n(p.group_oc() > 32 ? 64 : 32) {
    const WindowAxis& h = p.window[1];
    const WindowAxis& w = p.window[2];
    pixel = p.group_ic() + w.stride * p.group_ic() % 2;
    const int64_t eights = div_up(w.taps * pixel, 8);
    const int64_t patch_h = (4 * rows - 1) * h.stride + h.taps;
    const int64_t patch_pitch = 15 * w.stride * pixel + 8 * eights;
    steps = div_up(h.taps * eights, 2);
    fetched = patch_h * div_up(patch_pitch, kThreads);
    shared_bytes = round_up(2 * (n * (16 * steps + 8) + 2 * patch_h * patch_pitch), 16);
    tiles = p.batch() * div_up(h.out, 4 * rows) * div_up(w.out, 16);
    columns = div_up(p.group_oc(), n);
    blocks_per_unit = std::min<int64_t>(4, 512 / (rows * n / 2 + fetched + 60));  // as registers allow
  }

  int rows;
  int n;
  int64_t pixel, steps, fetched, shared_bytes, tiles, columns, blocks_per_unit;
};

double estimate_us(const ConvProblem& p, const Tiling& t, const DeviceInfo& device) {
  const double start_us = t.rows == 4 ? 3 : 2;  // the filters and the first patch load with nothing to hide them
  // More rows share each load of the filters.
  const double share_of_peak = t.rows == 1 ? 0.62 : t.rows == 2 ? 0.8 : 0.85;
  const auto flops = static_cast<double>(2 * (64 * t.rows) * t.n * 16 * t.steps);
  const auto rounds = static_cast<double>(div_up(t.tiles * t.columns, device.units));
  const double compute_us = rounds * flops / (share_of_peak * mma_rate(device, p.src.type) / device.units);
  constexpr double kOverlap = 0.9;  // of arithmetic and memory traffic
  const double memory_us = p.argument_bytes() / device.bandwidth;
  return start_us + device.launch_us + compute_us + memory_us - kOverlap * std::min(compute_us, memory_us);
}

class ConvPatch : public MmaKernel {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    std::shared_ptr<const ConvStaging> staging;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (device.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", device.arch);
    if (size_of(p.src.type) != 2) return decline("src is {}; it takes f16 or bf16", p.src.type);
    if (p.src.size(1) > kMostChannels || p.groups() > 1) {
      return decline("src has {} channels in {} groups; it takes up to {} in one", p.src.size(1), p.groups(),
                     kMostChannels);
    }
    if (p.window[0] != WindowAxis() || p.window[1].step > 1 || p.window[2].step > 1) {
      return decline("the window {} has depth or dilation", to_string(p.window));
    }
    if (const auto refusal = check_for_tensor_cores(p)) return *refusal;
    p.settle_layouts();
    const ConvStaging::Needs needs{!p.src.is_plain(), !p.weights.is_plain(), !gpu::has_channels_inside(p.dst, 1)};
    const auto staging = std::make_shared<const ConvStaging>(p, device, needs);
    std::vector<Offer<Plan>> offers;
    for (const int rows : {1, 2, 4}) {
      // With four rows, no registers are left to load a residual ahead of its use.
      if (rows == 4 && p.epilogue.operands().size() > channel_operands(p.epilogue).size()) continue;
      const Tiling t(p, rows);
      if (t.steps > kMostSteps || t.fetched > kMostFetched || t.shared_bytes > device.shared_per_group) continue;
      const double us = staging->us() + estimate_us(p, t, device);
      offers.push_back({{t, staging}, us, staging->ledger(), fmt::format("{}x16x{}", 4 * rows, t.n), p.aligned});
    }
    if (offers.empty()) return decline("the window {} needs larger patches than registers hold", to_string(p.window));
    return offers;
  }

  ConvPatch(const Problem& /*problem*/, const Plan& plan, Device& device) : MmaKernel(plan.staging, device) {
    const ConvProblem& p = plan.staging->inner();
    const Tiling& t = plan.tiling;
    gpu::Source source = gpu::conv_source("gpu/cuda/kernels/conv_patch.cu", p);
    source.define("ROWS", t.rows).define("TILE_N", t.n).define("PIXEL", t.pixel);
    source.define("SRC_ROW_STRIDE", p.src.size(3) > 1 ? p.src.stride(3) : 0);  // as src_offset counts it
    source.define("FILTER_STRIDE", p.weights.stride(1));
    source.define("SHARED_BYTES", t.shared_bytes).define("BLOCKS_PER_UNIT", t.blocks_per_unit);

    const DeviceInfo& info = device.info();
    const int64_t resident = info.units * std::min(t.blocks_per_unit, info.shared_per_unit / (t.shared_bytes + 1024));
    const int64_t blocks = std::clamp<int64_t>(resident / t.columns, 1, t.tiles) * t.columns;
    build(device, source, "conv_patch", {blocks, kThreads, static_cast<int>(t.shared_bytes)}, t.tiles);
  }
};

}  // namespace

Implementation conv_patch() { return describe<ConvPatch>("patch"); }

}  // namespace anydnn::impl::cuda
