// Forward convolution over a few 16-bit channels, on the tensor cores of every card from sm_80 on.
#include "gpu/common/conv_source.hpp"
#include "gpu/cuda/gemm_shape.hpp"

namespace anydnn::impl::cuda {
namespace {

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

class ConvPatch {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    std::shared_ptr<const Gemm> gemm;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (const auto refusal = check_for_tensor_cores(p, device, false)) return *refusal;
    if (size_of(p.src.type) != 2) return decline("src is {}; it takes f16 or bf16", p.src.type);
    if (p.src.size(1) > kMostChannels || p.groups() > 1) {
      return decline("src has {} channels in {} groups; it takes up to {} in one", p.src.size(1), p.groups(),
                     kMostChannels);
    }
    if (p.window[0] != WindowAxis() || p.window[1].step > 1 || p.window[2].step > 1) {
      return decline("the window {} has depth or dilation", to_string(p.window));
    }
    p.settle_layouts();
    const std::shared_ptr<const Gemm> gemm = stage(p, device);
    if (const auto refusal = check_counts(*gemm)) return *refusal;
    std::vector<Offer<Plan>> offers;
    for (const int rows : {1, 2, 4}) {
      // With four rows, no registers are left to load a residual ahead of its use.
      if (rows == 4 && p.epilogue.operands().size() > gemm->column_operands().size()) continue;
      const Tiling t(p, rows);
      if (t.steps > kMostSteps || t.fetched > kMostFetched || t.shared_bytes > device.shared_per_group) continue;
      const double us = gemm->staging.us + estimate_us(p, t, device);
      offers.push_back({{t, gemm}, us, gemm->staging.ledger, fmt::format("{}x16x{}", 4 * rows, t.n), p.aligned});
    }
    if (offers.empty()) return decline("the window {} needs larger patches than registers hold", to_string(p.window));
    return offers;
  }

  ConvPatch(const Problem& /*problem*/, const Plan& plan, Device& device)
      : plan_(plan), copier_(plan.gemm->staging, device) {
    const auto& p = static_cast<const ConvProblem&>(*plan.gemm->results);
    const Tiling& t = plan.tiling;
    gpu::Source source = gpu::conv_source("gpu/cuda/kernels/conv_patch.cu", p);
    source.define("ROWS", t.rows).define("TILE_N", t.n).define("PIXEL", t.pixel);
    source.define("SRC_ROW_STRIDE", p.src.size(3) > 1 ? p.src.stride(3) : 0);  // as src_offset counts it
    source.define("FILTER_STRIDE", p.weights.stride(1));
    source.define("SHARED_BYTES", t.shared_bytes).define("BLOCKS_PER_UNIT", t.blocks_per_unit);

    const DeviceInfo& info = device.info();
    const int64_t resident = info.units * std::min(t.blocks_per_unit, info.shared_per_unit / (t.shared_bytes + 1024));
    const int64_t blocks = std::clamp<int64_t>(resident / t.columns, 1, t.tiles) * t.columns;
    grid_ = {blocks, kThreads, static_cast<int>(t.shared_bytes)};
    plan.gemm->define_sums(source);
    const gpu::EpilogueForm form = plan.gemm->form(8);
    writer_.emplace(p, gpu::SplitPlan(), form, source.define("COLUMN_OPERANDS", std::ssize(form.held)), device);
    kernel_ = gpu::build(device, source, "conv_patch");
  }

  void run(const Args& args, Queue& queue) const {
    copier_.around(args, queue, [&](const Args& staged) {
      gpu::KernelArgs values(staged[ANYDNN_ARG_SRC], staged[ANYDNN_ARG_WEIGHTS],
                             static_cast<uint32_t>(plan_.tiling.tiles));
      writer_->launch(*kernel_, grid_, values, staged, queue);
    });
  }

 private:
  static std::shared_ptr<const Gemm> stage(const Problem& given, const DeviceInfo& device) {
    const auto gemm = std::make_shared<Gemm>(given);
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
  gpu::KernelPtr kernel_;
  gpu::Grid grid_;
};

}  // namespace

Implementation conv_patch() { return describe<ConvPatch>("patch"); }

}  // namespace anydnn::impl::cuda
