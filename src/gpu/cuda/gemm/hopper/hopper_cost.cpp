// The score of a Hopper GEMM. Its constants are fitted to H100 timings of all likely tilings, with more weight on their
// order than on their times. The problems are ResNet-50's layers, the suites of matrix products, and the files named
// `fitting` under benchdnn/inputs.
#include <cmath>

#include "gpu/cuda/gemm/hopper/hopper_gemm.hpp"

namespace anydnn::impl::cuda {
namespace {

// A convolution's B is small, and read by every block. That of a deep product is as large as its A.
struct Fit {
  double latency_us;         // of a load from the L2 cache
  double memory_latency_us;  // on top of that
  double results_per_us;     // that a warpgroup finishes
  double shared_bytes_per_us;
  double l2_lines_per_us;
  double shared_b, private_b;                // what a line of B counts for among them
  double persistent_memory, crowded_memory;  // shares of the time at DeviceInfo::bandwidth
  double persistent_start_us;
};
constexpr Fit kConvolution{0.67, 0.48, 35e3, 331e3, 137e3, 0.47, 1.85, 0.85, 0.885, 0.93};
constexpr Fit kDeepProduct{0.86, 0.08, 63e3, 264e3, 490e3, 2.9, 5.2, 0.7, 0.66, 0.73};

class Estimate {
 public:
  Estimate(const HopperGemm& plan, const DeviceInfo& device)
      : plan_(plan),
        t_(plan.tiling),
        s_(plan.shape()),
        device_(device),
        fit_(s_.is_deep ? kDeepProduct : kConvolution) {}

  double us() const {
    constexpr double kStagingUs = 1.3;  // another kernel's start and end
    constexpr double kStartUs = 0.42;
    constexpr double kPairStartUs = 0.85;
    constexpr double kLastStores = 1.1;  // nothing hides those of the last round
    const double staging_us = plan_.gemm->staging.us > 0 ? plan_.gemm->staging.us + kStagingUs : 0;
    const double start_us =
        (t_.is_persistent() ? fit_.persistent_start_us : kStartUs) + (t_.pair > 1 ? kPairStartUs : 0);
    const double written_us = plan_.gemm->written_bytes() / device_.bandwidth;
    const double memory_us = (written_us + (is_warm_ ? 0 : read_bytes_ / device_.bandwidth)) *
                             (t_.is_persistent() ? fit_.persistent_memory : fit_.crowded_memory);
    return staging_us + plan_.slices.us + start_us + kLastStores * written_us / rounds_ +
           soft_max(2, {tiles_us(), cache_us(), memory_us});
  }

 private:
  // One step of the main loop: the tensor cores, the copy engine, shared memory, or latency that the stages do not
  // hide.
  double step_us() const {
    constexpr double kBurst = 1.56;      // the tensor cores' rate within a tile, over their sustained one
    constexpr double kTeamwork = 1.135;  // warpgroups that share a tile wait for each other
    constexpr double kLineUs = 0.00116;
    constexpr double kStraddling = 1.4;  // for lines of A that lie across those of the cache
    constexpr double kShortestUs = 0.126;
    const double multiply_us = 2. * s_.a_planes * t_.m * plan_.b_lines() * plan_.block_depth() *
                               (t_.team_size > 1 ? kTeamwork : 1) /
                               (kBurst * tensor_rate(device_, s_.type) / device_.units);
    const double copy_us =
        kLineUs * (a_lines_ * (s_.a_alignment < plan_.k_bytes ? kStraddling : 1) + b_lines_ / 2 / t_.pair);
    const double lines_read = s_.a_planes * t_.m * (1 + t_.n / 64.) * s_.shifts;
    const double shared_us = (lines_read + a_lines_ + b_lines_) * plan_.k_bytes / fit_.shared_bytes_per_us;

    // The share of the steps in which something comes from memory.
    const double new_a = s_.a_bytes * across_ / (blocks_ * steps_ * a_lines_ * plan_.k_bytes);
    const double new_b = plan_.resident_b ? 0 : s_.is_deep ? 1 : 1 / rounds_;
    const double latency_us = fit_.latency_us + (is_warm_ ? 0 : fit_.memory_latency_us * std::min(1., new_a + new_b));
    const bool reuses_stages = plan_.stages < steps_ * (t_.is_persistent() ? rounds_ : 1);
    return soft_max(8, {multiply_us, copy_us, shared_us,
                        std::max(reuses_stages ? latency_us / (plan_.stages - 1) : 0, kShortestUs)});
  }

  // From a tile's sums to its results.
  double end_us() const {
    constexpr double kTileUs = 0.55;
    constexpr double kSplitUs = 1.13;
    constexpr double kGate = 4.9;
    constexpr double kConversions = 1.16;
    constexpr double kFromRegisters = 3;
    constexpr double kByLanes = 1.8;
    const double work = 1 + (plan_.gemm->results->kind == primitive::kind::dual_matmul ? kGate : 0) +
                        (is_integer(s_.type) ? kConversions : 0);
    const double storing = t_.split > 1 || plan_.stores_by_map ? 1 : plan_.pieces > 0 ? kByLanes : kFromRegisters;
    return kTileUs + work * storing * t_.m * t_.n / (t_.split * t_.team_size * fit_.results_per_us) +
           (t_.split > 1 ? kSplitUs : 0);
  }

  // All tiles of one multiprocessor. The end of one hides behind the main loop of another team or block.
  double tiles_us() const {
    constexpr double kBlockStartUs = 0.25;
    const double main_us = steps_ * step_us();
    const double tile_us = main_us + end_us();
    const double overlapped_us =
        t_.is_persistent() ? tile_us / t_.teams : (tile_us + kBlockStartUs) / t_.blocks_per_unit;
    return tile_us + (rounds_ - 1) * std::max(main_us, overlapped_us);
  }

  // The L2 cache serves lines. Blocks that load the same ones at the same time partly share them on the way.
  double cache_us() const {
    constexpr double kRagged = 4.3;      // a line that is not whole sectors, or that runs past the end of the channels
    constexpr double kPastTheEnd = 5.8;  // a line of B beyond the last column
    constexpr double kMulticast = 0.34;
    const double taps_blocks = std::ceil(static_cast<double>(s_.channels) / plan_.block_depth());
    const double ragged_b = s_.b_alignment < 32                                    ? 1
                            : s_.is_deep || s_.channels % plan_.block_depth() == 0 ? 0
                                                                                   : 1 / taps_blocks;
    const double sharers = std::max(1., std::min(units_, blocks_) / (std::min(across_, units_) * plan_.depth_slices()));
    const double wasted = 1 - static_cast<double>(s_.groups * s_.columns) / (across_ * plan_.columns());
    const double b_weight =
        (fit_.shared_b + fit_.private_b / std::sqrt(sharers)) * (1 + (kRagged - 1) * ragged_b) + kPastTheEnd * wasted;
    const double b_loads = plan_.resident_b ? units_ : blocks_ * (t_.pair > 1 ? kMulticast : 1);
    const double lines =
        blocks_ * a_lines_ * (s_.a_alignment < 32 ? kRagged : 1) + b_loads * plan_.b_lines() * b_weight;
    return steps_ * lines * std::sqrt(plan_.k_bytes / 128.) / fit_.l2_lines_per_us;
  }

  const HopperGemm& plan_;
  const HopperTiling& t_;
  const GemmShape& s_;
  const DeviceInfo& device_;
  const Fit& fit_;

  double blocks_ = static_cast<double>(plan_.work_items());
  double across_ = static_cast<double>(plan_.tiles_per_row());
  double steps_ = static_cast<double>(plan_.k_blocks_per_slice());
  // Large clusters cannot use every multiprocessor.
  double units_ =
      t_.is_persistent() ? static_cast<double>(plan_.grid.groups) : device_.units * (t_.split >= 4 ? 0.91 : 1);
  double rounds_ = std::ceil(blocks_ / units_);
  // The lines that a step loads. A resident B is loaded in the first round only.
  double a_lines_ = plan_.a_rows() * s_.a_planes;
  double b_lines_ = plan_.b_lines() / (plan_.resident_b ? rounds_ : 1);
  double read_bytes_ = plan_.walk.read_bytes + plan_.gemm->operand_bytes();
  // A single wave of small blocks starts early, and draws its operands into the L2 cache while it waits.
  bool is_warm_ = !t_.is_persistent() && rounds_ == 1 && read_bytes_ < static_cast<double>(device_.l2_bytes) / 3;
};

}  // namespace

double estimate_us(const HopperGemm& plan, const DeviceInfo& device) { return Estimate(plan, device).us(); }

}  // namespace anydnn::impl::cuda
