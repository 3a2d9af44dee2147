#include "gpu/cuda/ampere_kernel.hpp"

#include <cmath>
#include <numeric>

#include "gpu/common/indexing.hpp"

namespace anydnn::impl::cuda {
namespace {

using Plan = AmpereKernel::Plan;
using Tiling = AmpereKernel::Tiling;

constexpr int kSliceBytes = 64;
constexpr int kStages = 4;
constexpr int kBlocksPerUnit = 2;
constexpr int kMostSums = 128;  // for each thread

constexpr std::array<Tiling, 5> kTilings{
    {{128, 128, 2, 2, 0.8}, {128, 64, 2, 2, 0.6}, {64, 64, 2, 2, 0.45}, {128, 32, 4, 1, 0.4}, {32, 32, 2, 1, 0.2}}};

int64_t slices_of(const GemmShape& s) {
  return static_cast<int64_t>(std::ceil(s.taps * static_cast<double>(s.channels * size_of(s.type)) / kSliceBytes));
}

double estimate_us(const Plan& plan, const DeviceInfo& device) {
  constexpr double kSliceLatencyUs = 0.2;
  constexpr double kGathering = 1.35;  // windows, and not lines of a matrix
  const Gemm& gemm = *plan.gemm;
  const GemmShape& s = gemm.shape;
  const Tiling& t = plan.tiling;
  const int64_t element = size_of(s.type);
  const double narrowness =
      std::sqrt(16. / static_cast<double>(std::min(plan.factors[0].run, plan.factors[2].run) * element));
  const double unit_rate = std::min(0.8, t.share_of_peak * std::sqrt(s.sums)) * mma_rate(device, s.type) / device.units;
  const double slice_us = 2. * s.products() * t.m * t.n * kSliceBytes / static_cast<double>(element) / unit_rate *
                          (s.is_deep ? 1 : kGathering);
  const auto slices =
      static_cast<double>((div_up(slices_of(s), plan.slices.split.count) + kStages) * plan.slices.launches());
  const auto rounds = static_cast<double>(div_up(s.tiles(t.m, t.n) * plan.slices.at_once(), device.units));
  const double bytes = plan.walk.read_bytes + gemm.operand_bytes() + gemm.written_bytes();
  constexpr double kStartUs = 0.6;
  return gemm.staging.us + plan.slices.us + kStartUs +
         roofline_us(device, slices * narrowness * std::max(rounds * slice_us, kSliceLatencyUs), 1.2 * bytes);
}

// Columns that lie across the depth cannot be dealt, and leave a thread only pairs.
gpu::EpilogueForm form_of(const Gemm& gemm) {
  const GemmShape& s = gemm.shape;
  return gemm.form(s.b_across[0] || s.b_across[s.sums - 1] ? 2 : 8);
}

}  // namespace

AmpereKernel::Factor::Factor(int arg, const Tensor& tensor, int axis, int64_t neighbours, bool aligned)
    : id(arg), run(static_cast<int>(std::gcd<int64_t>(neighbours, gpu::vector_length({&tensor}, axis, aligned)))) {
  if (run * size_of(tensor.type) < 4) run = 1;  // those are copied one by one
}

void AmpereKernel::offer(const std::shared_ptr<const Gemm>& gemm, const Factors& factors, const DeviceInfo& device,
                         std::vector<Offer<Plan>>& offers) {
  const GemmShape& s = gemm->shape;
  const int64_t places = kBlocksPerUnit * device.units;
  for (const Tiling& t : kTilings) {
    if (s.sums * t.m * t.n > kMostSums * 32 * t.warps_m * t.warps_n) continue;
    Plan plan{gemm, factors, t, {s, t.m, t.n, places, device}};
    for (const Split& split : gemm->splits(slices_of(s), s.tiles(t.m, t.n), device.units, kBlocksPerUnit)) {
      ScratchLedger ledger = gemm->staging.ledger;
      plan.slices = gpu::SplitPlan(*gemm->results, split, device, ledger);
      offers.push_back({plan, estimate_us(plan, device), ledger,
                        fmt::format("{}x{}{}{}", t.m, t.n, plan.slices.suffix(), gemm->suffix),
                        gemm->results->aligned});
    }
  }
}

AmpereKernel::AmpereKernel(const Plan& plan, gpu::Source source, const char* entry, impl::Device& device)
    : plan_(plan),
      copier_(plan.gemm->staging, device),
      writer_(*plan.gemm->results, plan.slices, form_of(*plan.gemm), source, device) {
  const GemmShape& s = plan.gemm->shape;
  const Tiling& t = plan.tiling;
  define_gemm(source, *plan.gemm, t.m, t.n, plan.walk);
  source.define("STAGES", kStages).define("WARPS_M", t.warps_m).define("WARPS_N", t.warps_n);
  source.define("A_RUN", plan.factors[0].run)
      .define("B0_RUN", plan.factors[2].run)
      .define("B1_RUN", plan.factors[3].run);
  source.define("COLUMN_OPERANDS", std::ssize(plan.gemm->column_operands()));
  kernel_ = gpu::build(device, source, entry);
  grid_ = {s.tiles(t.m, t.n) * plan.slices.at_once(), 32 * t.warps_m * t.warps_n,
           kStages * (s.a_planes * t.m + s.sums * t.n) * kSliceBytes};
}

void AmpereKernel::run(const Args& args, impl::Queue& queue) const {
  copier_.around(args, queue, [&](const Args& staged) {
    gpu::KernelArgs values;
    for (const Factor& factor : plan_.factors) values.add(staged[factor.id]);
    values.add(Extent(plan_.gemm->shape));
    writer_.launch(*kernel_, grid_, values, staged, queue);
  });
}

}  // namespace anydnn::impl::cuda
