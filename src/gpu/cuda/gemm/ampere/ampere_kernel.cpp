#include "gpu/cuda/gemm/ampere/ampere_kernel.hpp"

#include <cmath>
#include <numeric>

#include "gpu/common/codegen/indexing.hpp"
#include "gpu/cuda/gemm/fp8.hpp"
#include "gpu/cuda/runtime/occupancy.hpp"

namespace anydnn::impl::cuda {
namespace {

using Plan = AmpereKernel::Plan;
using Tiling = AmpereKernel::Tiling;

constexpr int kSliceBytes = 64;
constexpr int kPipelinedWarps = 8;     // The largest tiles have this many warps, whose registers fill an SM.
constexpr int kMostSmallBlocks = 4;    // Split-K gives an SM up to this many blocks of the smallest tiles.
constexpr int kMaxAccumulators = 128;  // A thread has registers for this many.

// The tile of 192 rows is for problems whose last wave the larger tiles would leave partly empty.
constexpr std::array<Tiling, 10> kTilings{{{.m = 128, .n = 256, .warps_m = 2, .warps_n = 4, .share_of_peak = 0.95},
                                           {.m = 256, .n = 128, .warps_m = 4, .warps_n = 2, .share_of_peak = 0.95},
                                           {.m = 192, .n = 128, .warps_m = 4, .warps_n = 2, .share_of_peak = 0.9},
                                           {.m = 256, .n = 64, .warps_m = 4, .warps_n = 1, .share_of_peak = 0.72},
                                           {.m = 128, .n = 128, .warps_m = 2, .warps_n = 2, .share_of_peak = 0.8},
                                           {.m = 128, .n = 128, .warps_m = 2, .warps_n = 4, .share_of_peak = 0.78},
                                           {.m = 128, .n = 64, .warps_m = 2, .warps_n = 2, .share_of_peak = 0.6},
                                           {.m = 64, .n = 64, .warps_m = 2, .warps_n = 2, .share_of_peak = 0.45},
                                           {.m = 128, .n = 32, .warps_m = 4, .warps_n = 1, .share_of_peak = 0.4},
                                           {.m = 32, .n = 32, .warps_m = 2, .warps_n = 1, .share_of_peak = 0.2}}};

int64_t slices_of(const GemmShape& s) {
  return static_cast<int64_t>(std::ceil(s.taps * static_cast<double>(s.channels * size_of(s.type)) / kSliceBytes));
}

int shared_bytes(const GemmShape& s, const Tiling& t, int stages) {
  return stages * (s.a_planes * t.m + s.accumulator_sets * t.n) * kSliceBytes;
}

bool is_pipelined(const Tiling& t) { return t.warps_m * t.warps_n == kPipelinedWarps; }

bool is_large(const Tiling& t) { return t.m > 128 || t.n > 128; }

int blocks_per_sm(const GemmShape& s, const Tiling& t, int stages, const DeviceInfo& device) {
  return static_cast<int>(
      std::min<int64_t>(blocks_that_fit(shared_bytes(s, t, stages), device), is_pipelined(t) ? 1 : 2));
}

// The pipelined loop has registers only for copies of whole chunks, and none for the taps of phases. Before sm_90, it
// also spills if it gathers windows for A. It spills too for two MN-major tf32 operands, which ldmatrix cannot read.
bool has_registers_to_pipeline(const GemmShape& s, const AmpereKernel::Factors& factors, const DeviceInfo& device) {
  const int vector_width = std::min(factors[0].vector_width, factors[2].vector_width);
  if (size_of(s.type) == 4 && s.a_mn_major && s.has_mn_major_b()) return false;
  return vector_width * size_of(s.type) == kVectorBytes && !s.has_phases && (s.is_matmul_like || device.arch >= 90);
}

// A second block hides more latency than a fourth stage does. That matters on cards with 100 KB in an SM.
int stages_for(const GemmShape& s, const Tiling& t, const DeviceInfo& device) {
  return blocks_per_sm(s, t, 3, device) > blocks_per_sm(s, t, 4, device) ? 3 : 4;
}

// Returns how much longer it takes to gather a convolution's windows than to read the rows of a matrix.
double gathering_factor(const GemmShape& s, const Tiling& t) {
  constexpr double kExposed = 1.5;
  constexpr double kMostlyHidden = 1.1;  // Large tiles reach this in forward convolution.
  if (s.has_phases || !s.has_fixed_k) return kExposed;
  if (s.is_matmul_like) return 1;
  return is_large(t) ? kMostlyHidden : kExposed;
}

// A pipelined block has an SM to itself, so nothing hides its epilogue. Returns the time of that, in slices of K.
int exposed_epilogue_slices(const Tiling& t) {
  constexpr int kLargeTileSlices = 6;
  if (!is_pipelined(t)) return 0;
  return is_large(t) ? kLargeTileSlices : kLargeTileSlices / 2;
}

double estimate_us(const Plan& plan, const DeviceInfo& device) {
  constexpr double kSliceLatencyUs = 0.2;  // No slice of K takes less time than this.
  const Gemm& gemm = *plan.gemm;
  const GemmShape& s = gemm.shape;
  const Tiling& t = plan.tiling;
  const double gathering = gathering_factor(s, t);
  const int64_t element = size_of(s.type);
  const double narrowness = std::sqrt(
      16. / static_cast<double>(std::min(plan.factors[0].vector_width, plan.factors[2].vector_width) * element));
  // Shared memory feeds mma.sync at the same rate per clock on every card, and the tilings' shares are fitted to that
  // rate on the H100. On most other cards the tensor cores are slower than the feed, so even small tiles keep them
  // busy.
  constexpr double kFedOperationsPerClock = 0.66 * 4096;  // The rate is for 16-bit values in one SM.
  constexpr double kBusyShare = 0.9;
  const double fed_rate = std::min(std::max(0.8, t.share_of_peak), t.share_of_peak * std::sqrt(s.accumulator_sets)) *
                          kFedOperationsPerClock * 2 / static_cast<double>(element) * device.sm_clocks;
  const double operations = 2. * s.products() * t.m * t.n * kSliceBytes / static_cast<double>(element);
  const auto waves = static_cast<double>(div_up(s.tiles(t.m, t.n) * plan.slices.at_once(), device.compute_units));
  // With only one warp for each scheduler of an SM, nothing hides the latency of shared memory. That does not show
  // while the whole of K is in flight at once, as the warps then wait for global memory.
  constexpr double kLoneWarpsFactor = 1.35;
  const bool has_lone_warps = waves * t.warps_m * t.warps_n <= 4 && slices_of(s) > plan.stages;
  // ldmatrix cannot transpose tf32, so an MN-major B comes in single words.
  constexpr double kSingleWordsFactor = 1.25;
  const double feeding = (has_lone_warps ? kLoneWarpsFactor : 1) *
                         (element == 4 && s.is_matrix && s.has_mn_major_b() ? kSingleWordsFactor : 1);
  const double slice_us =
      operations * device.compute_units *
      std::max(gathering * feeding / fed_rate, 1 / (narrowness * kBusyShare * mma_rate(device, s.type)));
  const int idle_slices = plan.stages + exposed_epilogue_slices(t);
  const auto slices =
      static_cast<double>((div_up(slices_of(s), plan.slices.split.count) + idle_slices) * plan.slices.launches());
  const double bytes = plan.walk.read_bytes + gemm.operand_bytes() + gemm.written_bytes();
  constexpr double kStartUs = 0.6;
  return gemm.staging.us + gemm.partial_sectors_us(plan.slices) + plan.slices.us + kStartUs +
         roofline_us(device, slices * narrowness * std::max(waves * slice_us, kSliceLatencyUs), 1.2 * bytes);
}

// The columns of an N-major B cannot be permuted (see column_of_line), so a thread has only pairs of neighbours. Where
// those of four lanes would not fill a sector, the lanes swap them.
gpu::EpilogueForm form_of(const Gemm& gemm) {
  return gemm.form(gemm.shape.has_mn_major_b() && size_of(gemm.results->dst.type) >= 4 ? 2 : 8);
}

}  // namespace

AmpereKernel::Factor::Factor(int arg, const Tensor& tensor, int axis, int64_t neighbours, bool aligned)
    : id(arg),
      vector_width(static_cast<int>(std::gcd<int64_t>(neighbours, gpu::vector_length({&tensor}, axis, aligned)))) {
  if (vector_width * size_of(tensor.type) < 4) vector_width = 1;  // cp.async moves at least 4 bytes.
}

void AmpereKernel::offer(const std::shared_ptr<const Gemm>& gemm, const Factors& factors, const DeviceInfo& device,
                         std::vector<Offer<Plan>>& offers) {
  const GemmShape& s = gemm->shape;

  // The products of fp8 take registers of their own before they join the accumulators.
  const int most_accumulators = is_fp8(s.type) ? kMaxAccumulators / 2 : kMaxAccumulators;
  for (const Tiling& t : kTilings) {
    if (s.accumulator_sets * t.m * t.n > most_accumulators * 32 * t.warps_m * t.warps_n) continue;
    if (is_large(t) && (!has_registers_to_pipeline(s, factors, device) || s.rows < t.m || s.columns < t.n)) continue;
    const int stages = stages_for(s, t, device);
    const int blocks = blocks_per_sm(s, t, stages, device);
    if (blocks == 0) continue;
    Plan plan{gemm, factors, t, stages, {s, t.m, t.n, int64_t{blocks} * device.compute_units, device}};
    // The gradients of weights have few tiles and a long K, and need many small blocks to hide their latencies.
    constexpr int kSmallTile = 64 * 64;
    const int most_blocks = !s.has_fixed_k && t.m * t.n <= kSmallTile ? kMostSmallBlocks : blocks;
    for (const SplitK& split : gemm->splits(slices_of(s), s.tiles(t.m, t.n), device.compute_units, most_blocks)) {
      ScratchLedger ledger = gemm->staging.ledger;
      plan.slices = gpu::SplitPlan(*gemm->results, split, device, ledger);
      offers.push_back(
          {.plan = plan,
           .us = estimate_us(plan, device),
           .scratch = ledger,
           .variant = fmt::format("{}x{}{}{}{}", t.m, t.n, is_pipelined(t) && !is_large(t) ? ":warps8" : "",
                                  plan.slices.suffix(), gemm->suffix),
           .needs_alignment = gemm->results->aligned});
    }
  }
}

AmpereKernel::AmpereKernel(const Plan& plan, gpu::Source source, const char* entry, impl::Device& device)
    : plan_(plan),
      copier_(plan.gemm->staging, device),
      writer_(*plan.gemm->results, plan.slices, form_of(*plan.gemm), source, device) {
  const GemmShape& s = plan.gemm->shape;
  const Tiling& t = plan.tiling;
  define_gemm(source, *plan.gemm, t.m, t.n, plan.slices.split.count);
  extent_ = extent_of(s, t.m, t.n, static_cast<int>(kSliceBytes / size_of(s.type)), plan.slices.at_once(), plan.walk);
  source.define("PIPELINED", is_pipelined(t));
  source.define("STAGES", plan.stages).define("WARPS_M", t.warps_m).define("WARPS_N", t.warps_n);
  source.define("A_VEC", plan.factors[0].vector_width)
      .define("B0_VEC", plan.factors[2].vector_width)
      .define("B1_VEC", plan.factors[3].vector_width);
  source.define("COLUMN_OPERANDS", std::ssize(plan.gemm->column_operands()));
  gpu::Grid grid{s.tiles(t.m, t.n) * plan.slices.at_once(), 32 * t.warps_m * t.warps_n,
                 shared_bytes(s, t, plan.stages)};
  // For blocks that run for long, an even spread is worth more than an early start.
  constexpr int64_t kLongRunSlices = 16;
  if (slices_of(s) >= kLongRunSlices * plan.slices.split.count) grid.spread_up_to = kMostSmallBlocks;
  kernel_ = gpu::SizedKernel(device, source, entry, grid);
}

void AmpereKernel::run(const Args& args, impl::Queue& queue) const {
  copier_.around(args, queue, [&](const Args& staged) {
    gpu::KernelArgs values(kernel_.sizes);
    for (const Factor& factor : plan_.factors) values.add(staged[factor.id]);
    values.add(extent_);
    writer_.launch(kernel_, values, staged, queue);
  });
}

}  // namespace anydnn::impl::cuda
