// The estimated time of a Hopper matrix product. The constants were fitted to the times of every tiling on an H100, on
// the layers of ResNet-50 at batch 1, 8, 32 and 128, with more weight on the order of the tilings than on their times.
#include <cmath>

#include "gpu/cuda/hopper_gemm.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr double kBurst = 1.3;             // the tensor cores' rate within a tile, over their sustained one
constexpr double kUnitBytesPerUs = 150e3;  // of B, into one multiprocessor
constexpr double kL2BytesPerUs = 10e6;
constexpr double kLoadLatencyUs = 0.58;
constexpr double kShortestBlockUs = 0.08;
constexpr double kResultsPerUs = 53e3;  // that a warpgroup finishes
constexpr double kTileUs = 0.46;
constexpr double kSplitUs = 0.94;
constexpr double kMemoryShare = 0.88;       // of the time at DeviceInfo::bandwidth
constexpr double kPersistentMemory = 1.08;  // blocks in step use the memory less evenly
constexpr double kStartUs = 1.0;            // of a grid that waits beside the previous kernel
constexpr double kCrowdedStartUs = 1.36;
constexpr double kPersistentStartUs = 1.7;

// A maximum with a rounded corner: limits that are close hinder each other.
double soft_max(double sharpness, std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, sharpness);
  return std::pow(sum, 1 / sharpness);
}

}  // namespace

double estimate_us(const HopperGemm& gemm, const DeviceInfo& device) {
  const HopperTiling& t = gemm.tiling;
  const GemmShape& s = gemm.shape();
  const auto blocks = static_cast<double>(gemm.work_items());
  const auto k_blocks = static_cast<double>(div_up(gemm.k_blocks(), t.split * gemm.slices.split.count));
  const double b_lines = gemm.resident_b ? 0 : t.n;
  // Large clusters cannot use every multiprocessor.
  const double units =
      t.is_persistent() ? static_cast<double>(gemm.grid.groups) : device.units * (t.split >= 4 ? 0.91 : 1);
  const double rounds = std::ceil(blocks / units);

  // One block of the depth is bound by the tensor cores, by loading B, or by the latency that the stages do not hide.
  const double unit_rate = kBurst * tensor_rate(device, s.type) / device.units;
  const double multiply_us =
      2. * s.a_planes * t.m * t.n * gemm.k_bytes / static_cast<double>(size_of(s.type)) / unit_rate;
  const bool reuses_stages = gemm.stages < k_blocks * (t.is_persistent() ? rounds : 1);
  const double latency_us = std::max(reuses_stages ? kLoadLatencyUs / (gemm.stages - 1) : 0, kShortestBlockUs);
  const double main_us = k_blocks * soft_max(4, {multiply_us, b_lines * gemm.k_bytes / kUnitBytesPerUs, latency_us});

  // A tile's end hides behind the main loop of another team or block, if there is one.
  const double slowness = gemm.pieces == 0 && t.split == 1 ? 3 : 1;  // of storing from registers
  const double end_us =
      kTileUs + slowness * t.m * t.n / (t.team_size * t.split * kResultsPerUs) + (t.split > 1 ? kSplitUs : 0);
  const double at_once = t.is_persistent() ? t.teams : t.blocks_per_unit;
  const double compute_us = main_us + end_us + (rounds - 1) * std::max(main_us, (main_us + end_us) / at_once);

  // A single wave of small blocks starts early, and draws its operands into the L2 cache while it waits.
  const bool is_early = !t.is_persistent() && rounds == 1;
  const double read_bytes = gemm.walk.read_bytes + gemm.gemm->operand_bytes();
  const double memory_us = ((is_early && read_bytes < 16e6 ? 0 : read_bytes) + gemm.gemm->written_bytes()) /
                           device.bandwidth * kMemoryShare * (t.is_persistent() ? kPersistentMemory : 1);
  const double cache_us =
      blocks * k_blocks * (gemm.a_rows() * s.a_planes + b_lines / 2 / t.pair) * gemm.k_bytes / kL2BytesPerUs;
  const double start_us = is_early ? kStartUs : t.is_persistent() ? kPersistentStartUs : kCrowdedStartUs;
  return gemm.gemm->staging.us + gemm.slices.us + start_us + soft_max(2.4, {compute_us, cache_us, memory_us});
}

}  // namespace anydnn::impl::cuda
