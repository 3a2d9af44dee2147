// Forward convolution over a few channels of 8 or 16 bits, on the tensor cores of every card from sm_80 on.
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/zero_points/conv_zero_points.hpp"
#include "gpu/cuda/gemm/gemm_shape.hpp"
#include "gpu/cuda/runtime/occupancy.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kMostChannels = 8;
constexpr int kStepBytes = 32;    // One step takes this much of K.
constexpr int kMostSteps = 32;    // The loop over K is fully unrolled.
constexpr int kMostFetched = 48;  // A thread holds its part of the next patch in this many registers.

// Mirrors the constants of conv_patch.cu.
struct Tiling {
  Tiling(const ConvProblem& p, int rows_per_warp, bool wgmma)
      : rows(rows_per_warp), n(p.group_oc() > 32 ? 64 : 32), by_warpgroup(wgmma) {
    const WindowAxis& h = p.window[1];
    const WindowAxis& w = p.window[2];
    const int64_t bytes = size_of(p.src.type);
    const int64_t per_word = 4 / bytes;
    pixel = round_up(p.group_ic(), per_word / std::gcd(per_word, w.stride));
    const int64_t chunks = div_up(w.taps * pixel * bytes, kVectorBytes);
    const int64_t patch_h = p.window[0].taps * ((4 * rows - 1) * h.stride + h.taps);  // The rows of all planes count.
    const int64_t patch_pitch = 15 * w.stride * pixel + chunks * kVectorBytes / bytes;
    const int64_t written_row = p.is_integer() ? (15 * w.stride + w.taps) * p.group_ic() : patch_pitch;
    steps = div_up(p.window[0].taps * h.taps * chunks, 2);
    fetched = patch_h * div_up(written_row, kThreads);
    shared_bytes = round_up(steps * n * kStepBytes + 2 * patch_h * patch_pitch * bytes, 256);
    tiles = p.batch() * p.window[0].out * div_up(h.out, 4 * rows) * div_up(w.out, 16);
    columns = div_up(p.group_oc(), n);
    blocks_per_sm = std::min<int64_t>(4, 512 / (rows * n / 2 + fetched + 60));  // Registers set this limit.
  }

  bool fits(const PlanContext& device) const {
    return steps <= kMostSteps && fetched <= kMostFetched && shared_bytes <= device.shared_per_group &&
           (!by_warpgroup || device.arch == 90);
  }
  std::string name() const { return fmt::format("{}x16x{}{}", 4 * rows, n, by_warpgroup ? ":warpgroup" : ""); }

  int rows;
  int n;
  bool by_warpgroup;
  int64_t pixel, steps, fetched, shared_bytes, tiles, columns, blocks_per_sm;
};

double estimate_us(const ConvProblem& p, const Tiling& t, const PlanContext& device) {
  constexpr double kTileUs = 0.27;  // Each tile has this fixed cost.
  // The first patch and each K step of the filters load with nothing to hide them.
  constexpr double kFirstPatchUs = 1.2;
  constexpr double kFilterStepUs = 0.146;
  constexpr double kWgmmaShare = 0.83;  // With A in registers, wgmma reaches this share of its rate.
  const double start_us = kFirstPatchUs + device.launch_us + kFilterStepUs * static_cast<double>(t.steps);
  const double rate = t.by_warpgroup ? kWgmmaShare * tensor_rate(device, p.src.type) : mma_rate(device, p.src.type);
  const int64_t size_k = t.steps * kStepBytes / size_of(p.src.type);
  const auto flops = static_cast<double>(2 * size_k * 64 * t.rows * t.n);
  const auto waves = static_cast<double>(div_up(t.tiles * t.columns, device.compute_units));
  return start_us +
         soft_max(3, {waves * (kTileUs + flops * device.compute_units / rate), p.argument_bytes() / device.bandwidth});
}

class ConvPatch {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    std::shared_ptr<const Gemm> gemm;
  };

  static Answer<Plan> plan(Problem& p, const PlanContext& device) {
    if (const auto refusal = check_for_tensor_cores(p, device, false)) return *refusal;
    if (!is_half(p.src.type) && !p.is_integer()) return decline("src is {}; it takes f16, bf16, s8 or u8", p.src.type);
    if (p.src.size(1) > kMostChannels || p.groups() > 1) {
      return decline("src has {} channels in {} groups; it takes up to {} in one", p.src.size(1), p.groups(),
                     kMostChannels);
    }
    if (p.window[1].step > 1 || p.window[2].step > 1)
      return decline("the window {} is dilated along H or W", to_string(p.window));
    p.settle_layouts();
    const std::shared_ptr<const Gemm> gemm = stage(p, device);
    if (const auto refusal = check_counts(*gemm)) return *refusal;
    std::vector<Offer<Plan>> offers;
    const bool streams_operands =
        p.epilogue.operands().size() > gemm->column_operands().size() || gpu::has_row_of_corrections(p);
    for (const bool by_warpgroup : {false, true}) {
      for (const int rows : {1, 2, 4}) {
        const Tiling t(p, rows, by_warpgroup);
        // Four rows leave no registers to load a residual or corrections ahead of their use, or for 64 filters of
        // mma.sync.
        if (rows == 4 && (streams_operands || (t.n == 64 && !by_warpgroup))) continue;
        // They also take twice as long to compile, which a few tiles for each SM do not repay.
        constexpr int64_t kFewestTiles = 8;
        constexpr double kCompilingFactor = 1.25;
        const bool compiles_in_vain = rows == 4 && t.tiles * t.columns < kFewestTiles * device.compute_units;
        if (t.fits(device))
          offers.push_back(
              {.plan = {t, gemm},
               .us = gemm->staging.us + estimate_us(p, t, device) * (compiles_in_vain ? kCompilingFactor : 1),
               .scratch = gemm->staging.ledger,
               .variant = t.name(),
               .needs_alignment = p.aligned});
      }
    }
    if (offers.empty()) return decline("the window {} needs larger patches than registers hold", to_string(p.window));
    return offers;
  }

  ConvPatch(const Problem& /*problem*/, const Plan& plan, Device& device)
      : plan_(plan), copier_(plan.gemm->staging, device) {
    const auto& p = static_cast<const ConvProblem&>(*plan.gemm->results);
    const Tiling& t = plan.tiling;
    gpu::Source source = gpu::window_source("gpu/cuda/conv/conv_patch.cu", p);
    source.define("OC", p.group_oc()).fix_stride(p.group_oc());
    gpu::define_factor(source, "weights", p.weights, p.weights);
    source.define("ROWS", t.rows).define("TILE_N", t.n).define("PIXEL", t.pixel).define("IC", p.group_ic());
    source.pass_divisor("tiles_H", div_up(p.window[1].out, 4 * t.rows))
        .pass_divisor("tiles_W", div_up(p.window[2].out, 16));

    source.define("BY_WARPGROUP", t.by_warpgroup)
        .define("WHOLE_TILES", p.window[1].out % (4 * t.rows) == 0 && p.window[2].out % 16 == 0);
    // src_offset ignores an axis of size 1, too.
    source.pass("row_stride", p.src.size(3) > 1 ? p.src.stride(3) : 0);
    source.define("CORRECTS_TILE", gpu::has_row_of_corrections(p));
    source.define("CONSTANT_WEIGHTS", p.has_constant_weights() && !plan.gemm->staging.replaces(ANYDNN_ARG_WEIGHTS));
    source.define("FILTER_STRIDE", p.weights.stride(1));
    source.define("SHARED_BYTES", t.shared_bytes).define("BLOCKS_PER_SM", t.blocks_per_sm);

    const DeviceInfo& info = device.info();
    const int64_t resident = info.compute_units * std::min(t.blocks_per_sm, blocks_that_fit(t.shared_bytes, info));
    const int64_t blocks = std::clamp<int64_t>(resident / t.columns, 1, t.tiles) * t.columns;
    const gpu::Grid grid{blocks, kThreads, static_cast<int>(t.shared_bytes)};
    plan.gemm->define_accumulators(source);
    const gpu::EpilogueForm form = plan.gemm->form(8);
    writer_.emplace(p, gpu::SplitPlan(), form, source.define("COLUMN_OPERANDS", std::ssize(form.held)), device);
    kernel_ = gpu::SizedKernel(device, source, "conv_patch", grid);
  }

  void run(const Args& args, Queue& queue) const {
    copier_.around(args, queue, [&](const Args& staged) {
      gpu::KernelArgs values(kernel_.sizes, staged[ANYDNN_ARG_SRC], staged[ANYDNN_ARG_WEIGHTS],
                             static_cast<uint32_t>(plan_.tiling.tiles));
      writer_->launch(kernel_, values, staged, queue);
    });
  }

 private:
  static std::shared_ptr<const Gemm> stage(const Problem& given, const PlanContext& device) {
    const auto gemm = std::make_shared<Gemm>(given);
    gemm->prepare_zero_points(device);
    auto& p = static_cast<ConvProblem&>(*gemm->results);
    if (!p.src.is_plain())
      gemm->staging.copy_in(ANYDNN_ARG_SRC, p.src, p.src.laid_out(channels_last_order(5)), p.aligned, device);
    if (!p.weights.is_plain())
      gemm->staging.copy_in(ANYDNN_ARG_WEIGHTS, p.weights, p.weights.laid_out(weights_channels_last_order()), p.aligned,
                            device);
    if (!has_inside(p.dst, 1)) gemm->staging.copy_out(p, p.dst.laid_out(channels_last_order(5)), device);
    gemm->shape.rows = p.pixels();
    gemm->shape.columns = gemm->shape.neighbours = p.group_oc();
    gemm->shape.row_axes = {0, 2, 3, 4};
    return gemm;
  }

  Plan plan_;
  Staging::Copier copier_;
  std::optional<gpu::ResultWriter> writer_;
  gpu::SizedKernel kernel_;
};

}  // namespace

Implementation conv_patch() { return describe<ConvPatch>("patch"); }

}  // namespace anydnn::impl::cuda
