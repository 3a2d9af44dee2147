// The score of a Hopper GEMM. Its constants are fitted to H100 timings, with more weight on the order of the tilings
// than on their times: those of convolutions to the layers of ResNet-50 at batch 1, 8, 32 and 128, and those of deep
// products to the suites of matrix products and to ResNet-50's gradients of weights.
#include <cmath>

#include "gpu/cuda/hopper_gemm.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr double kBurst = 1.3;  // the tensor cores' rate within a tile, over their sustained one
constexpr double kLoadLatencyUs = 0.58;
constexpr double kShortestBlockUs = 0.08;
constexpr double kResultsPerUs = 53e3;  // that a warpgroup finishes
constexpr double kTileUs = 0.46;
constexpr double kSplitUs = 0.94;
constexpr double kIntegerTileUs = 0.9;  // a block's start, which tiles of bytes are too short to hide
constexpr double kStartUs = 1.0;        // of a grid that waits beside the previous kernel
constexpr double kCrowdedStartUs = 1.36;
constexpr double kPersistentStartUs = 1.7;
constexpr double kPairStartUs = 1.7;

// A convolution's B is small, and read by every block. That of a deep product is as large as its A.
struct Limits {
  double unit_bytes_per_us;  // of B, into one multiprocessor
  double l2_bytes_per_us;
  double persistent_memory;  // the share of the time at DeviceInfo::bandwidth
  double crowded_memory;
};
constexpr Limits kConvolution{150e3, 10e6, 0.95, 0.88};
constexpr Limits kDeepProduct{105e3, 13.2e6, 0.84, 0.89};

// A maximum with a rounded corner: limits that are close hinder each other.
double soft_max(double sharpness, std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, sharpness);
  return std::pow(sum, 1 / sharpness);
}

// How much longer than usual a result takes to finish.
double slowness_of_results(const HopperGemm& plan) {
  constexpr double kFromRegisters = 3;
  constexpr double kGate = 2.7;
  constexpr double kConversions = 1.85;
  const double work = 1 + (plan.gemm->results->kind == primitive::kind::dual_matmul ? kGate : 0) +
                      (is_integer(plan.shape().type) ? kConversions : 0);
  return work * (plan.pieces == 0 && plan.tiling.split == 1 ? kFromRegisters : 1);
}

// The lines that a block loads from the L2 cache for each step. Blocks that load the same ones at the same time partly
// share them on the way.
double lines_from_cache(const HopperGemm& plan, double b_lines) {
  const GemmShape& s = plan.shape();
  const double a_lines = plan.a_rows() * s.a_planes;
  if (!s.may_split) return a_lines + 0.5 * b_lines;
  if (s.rows <= plan.tiling.m) return 0.5 * a_lines + 1.6 * b_lines;
  return a_lines + b_lines * (plan.tiling.pair > 1 ? 0.39 : plan.tiles_per_row() > 4 ? 1 : 0.75);
}

}  // namespace

double estimate_us(const HopperGemm& plan, const DeviceInfo& device) {
  const HopperTiling& t = plan.tiling;
  const GemmShape& s = plan.shape();
  const Limits& limits = s.may_split ? kDeepProduct : kConvolution;
  const auto blocks = static_cast<double>(plan.work_items());
  const auto k_blocks = static_cast<double>(div_up(plan.k_blocks(), t.split * plan.slices.split.count));
  const double b_lines = plan.resident_b ? 0 : t.n;
  // Large clusters cannot use every multiprocessor.
  const double units =
      t.is_persistent() ? static_cast<double>(plan.grid.groups) : device.units * (t.split >= 4 ? 0.91 : 1);
  const double rounds = std::ceil(blocks / units);

  // One block of the depth is bound by the tensor cores, by loading B, or by the latency that the stages do not hide.
  const double unit_rate = kBurst * tensor_rate(device, s.type) / device.units;
  const double multiply_us = 2. * s.a_planes * t.m * t.n * plan.block_depth() / unit_rate;
  const bool reuses_stages = plan.stages < k_blocks * (t.is_persistent() ? rounds : 1);
  const double latency_us = std::max(reuses_stages ? kLoadLatencyUs / (plan.stages - 1) : 0, kShortestBlockUs);
  const double main_us =
      k_blocks * soft_max(4, {multiply_us, b_lines * plan.k_bytes / limits.unit_bytes_per_us, latency_us});

  // A tile's end hides behind the main loop of another team or block, if there is one. After a short depth, the
  // warpgroups of a team finish no faster than one: they wait for their stores.
  const double finishers = t.split * (s.may_split ? t.team_size : 1);
  const double end_us =
      kTileUs + slowness_of_results(plan) * t.m * t.n / (finishers * kResultsPerUs) + (t.split > 1 ? kSplitUs : 0);
  const double at_once = t.is_persistent() ? t.teams : t.blocks_per_unit;
  const double tile_us = main_us + end_us + (!t.is_persistent() && is_integer(s.type) ? kIntegerTileUs : 0);
  const double compute_us = main_us + end_us + (rounds - 1) * std::max(main_us, tile_us / at_once);

  // A single wave of small blocks starts early, and draws its operands into the L2 cache while it waits.
  const bool is_early = !t.is_persistent() && rounds == 1;
  const double read_bytes = plan.walk.read_bytes + plan.gemm->operand_bytes();
  const bool is_warm = is_early && read_bytes < static_cast<double>(device.l2_bytes) / 3;
  const double memory_us = ((is_warm ? 0 : read_bytes) + plan.gemm->written_bytes()) / device.bandwidth *
                           (t.is_persistent() ? limits.persistent_memory : limits.crowded_memory);
  const double cache_us = blocks * k_blocks * lines_from_cache(plan, b_lines) * plan.k_bytes / limits.l2_bytes_per_us;
  const double start_us = (is_early            ? kStartUs
                           : t.is_persistent() ? kPersistentStartUs
                                               : kCrowdedStartUs) +
                          (t.pair > 1 ? kPairStartUs : 0);
  return plan.gemm->staging.us + plan.slices.us + start_us + soft_max(2.4, {compute_us, cache_us, memory_us});
}

}  // namespace anydnn::impl::cuda
