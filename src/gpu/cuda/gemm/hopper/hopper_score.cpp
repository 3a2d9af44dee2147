// Estimates the time of a Hopper GEMM from the constants in hopper_costs.hpp.
#include <cmath>

#include "gpu/cuda/gemm/hopper/hopper_costs.hpp"
#include "gpu/cuda/gemm/hopper/hopper_gemm.hpp"

namespace anydnn::impl::cuda {
namespace {

class Estimate {
 public:
  Estimate(const HopperGemm& plan, const DeviceInfo& device)
      : plan_(plan),
        tiling_(plan.tiling),
        shape_(plan.shape()),
        device_(device),
        kind_(shape_.is_matmul_like ? costs_.matmul_like : costs_.convolution) {}

  double us() const {
    const double staging_us = plan_.gemm->staging.us + costs_.staging_us * plan_.gemm->staging.steps();
    const double start_us = (tiling_.is_persistent() ? kind_.persistent_start_us : costs_.start_us) +
                            (tiling_.multicast > 1 ? costs_.multicast_start_us : 0);
    const double written_us = plan_.gemm->written_bytes() / device_.bandwidth;
    const double memory_us = (written_us + (is_warm_ ? 0 : read_bytes_ / device_.bandwidth)) *
                             (tiling_.is_persistent() ? kind_.persistent_memory : kind_.tile_blocks_memory);
    return staging_us + scattering_us() + plan_.gemm->partial_sectors_us(plan_.slices) + plan_.slices.us + start_us +
           costs_.last_stores * written_us / waves_ + soft_max(2, {tiles_us(), l2_us(), memory_us});
  }

 private:
  // Returns the time for a gradient of weights that the lanes store one element at a time.
  double scattering_us() const {
    constexpr double kResultsPerUs = 75e3;
    const Tensor& dst = plan_.gemm->results->dst;
    const bool scatters = !shape_.has_fixed_k && !plan_.slices.is_parallel() && !has_inside(dst, shape_.axis);
    return scatters ? static_cast<double>(dst.elements()) / kResultsPerUs : 0;
  }

  // One step of the main loop is limited by the tensor cores, by TMA, by shared memory, or by latency that the stages
  // do not hide.
  double step_us() const {
    const double multiply_us = 2. * shape_.a_planes * tiling_.m * tiling_.n * shape_.shifts * plan_.block_k() *
                               (tiling_.warpgroups_per_tile > 1 ? costs_.shared_tile : 1) /
                               (costs_.tensor_burst * tensor_rate(device_, shape_.type) / device_.compute_units);
    const double tma_us =
        costs_.tma_line_us * (a_lines_ * (shape_.a_alignment < plan_.k_bytes ? costs_.straddling_line : 1) +
                              b_lines_ / 2 / tiling_.multicast);
    const double lines_read = shape_.a_planes * tiling_.m * (1 + tiling_.n / 64.) * shape_.shifts;
    const double shared_us = (lines_read + a_lines_ + b_lines_) * plan_.k_bytes / kind_.smem_bytes_per_us;

    // These are the shares of the steps in which A or B comes from memory rather than from L2.
    const double new_a = shape_.a_bytes * tiles_per_row_ / (blocks_ * steps_ * a_lines_ * plan_.k_bytes);
    const double new_b = plan_.resident_b ? 0 : shape_.is_matmul_like ? 1 : 1 / waves_;
    const double latency_us =
        kind_.l2_latency_us + (is_warm_ ? 0 : kind_.memory_latency_us * std::min(1., new_a + new_b));
    const bool reuses_stages = plan_.stages < steps_ * (tiling_.is_persistent() ? waves_ : 1);
    return soft_max(8, {multiply_us, tma_us, shared_us,
                        std::max(reuses_stages ? latency_us / (plan_.stages - 1) : 0, costs_.shortest_step_us)});
  }

  // A cluster reads an operand as large as dst only after it has added its sums.
  double late_operand_us() const {
    return plan_.gemm->operand_bytes() < plan_.gemm->written_bytes() ? 0 : kind_.l2_latency_us;
  }

  // Returns the time from a tile's last wgmma to its last store.
  double epilogue_us() const {
    const double work = 1 + (plan_.gemm->results->kind == primitive::kind::dual_matmul ? costs_.gate_work : 0) +
                        (is_integer(shape_.type) ? costs_.conversion_work : 0);
    const double storing = tiling_.split > 1 || plan_.uses_tma_store               ? 1
                           : plan_.pieces > 0 && plan_.store_bytes == kVectorBytes ? costs_.store_by_lanes
                                                                                   : costs_.store_from_registers;
    return costs_.tile_end_us +
           work * storing * tiling_.m * tiling_.n /
               (tiling_.split * tiling_.warpgroups_per_tile * kind_.results_per_us) +
           (tiling_.split > 1 ? costs_.cluster_reduce_us + late_operand_us() : 0);
  }

  // Returns the time for all tiles of one SM. The epilogue of one tile hides behind the main loop of another consumer
  // group or block.
  double tiles_us() const {
    const double main_us = steps_ * step_us();
    const double tile_us = main_us + epilogue_us();
    const double overlapped_us = tiling_.is_persistent() ? tile_us / tiling_.consumer_groups
                                                         : (tile_us + costs_.block_start_us) / tiling_.blocks_per_sm;
    return tile_us + (waves_ - 1) * std::max(main_us, overlapped_us);
  }

  // The L2 cache serves lines. Blocks that load the same ones at the same time partly share them on the way.
  double l2_us() const {
    const double taps_blocks = std::ceil(static_cast<double>(shape_.channels) / plan_.block_k());
    const double ragged_b = shape_.b_alignment < 32                                           ? 1
                            : shape_.is_matmul_like || shape_.channels % plan_.block_k() == 0 ? 0
                                                                                              : 1 / taps_blocks;
    const double sharers =
        std::max(1., std::min(num_sms_, blocks_) / (std::min(tiles_per_row_, num_sms_) * plan_.k_slices()));
    const double wasted = 1 - static_cast<double>(shape_.groups * shape_.columns) / (tiles_per_row_ * plan_.columns());
    const double b_weight = (kind_.shared_b_weight + kind_.private_b_weight / std::sqrt(sharers)) *
                                (1 + (costs_.ragged_line - 1) * ragged_b) +
                            costs_.line_past_the_end * wasted;
    const double b_loads = plan_.resident_b ? num_sms_ : blocks_ * (tiling_.multicast > 1 ? costs_.multicast_loads : 1);
    const double lines =
        blocks_ * a_lines_ * (shape_.a_alignment < 32 ? costs_.ragged_line : 1) + b_loads * plan_.b_lines() * b_weight;
    return steps_ * lines * std::sqrt(plan_.k_bytes / 128.) / kind_.l2_lines_per_us;
  }

  const HopperGemm& plan_;
  const HopperTiling& tiling_;
  const GemmShape& shape_;
  const DeviceInfo& device_;
  const HopperCosts& costs_ = hopper_costs();
  const GemmKindCosts& kind_;

  double blocks_ = static_cast<double>(plan_.work_items());
  double tiles_per_row_ = static_cast<double>(plan_.tiles_per_row());
  double steps_ = static_cast<double>(plan_.k_blocks_per_slice());
  // Large clusters cannot use every SM.
  double num_sms_ = tiling_.is_persistent() ? static_cast<double>(plan_.grid.groups)
                                            : device_.compute_units * (tiling_.split >= 4 ? costs_.usable_sms : 1);
  double waves_ = std::ceil(blocks_ / num_sms_);
  // A step loads this many lines. A resident B is loaded in the first wave only.
  double a_lines_ = plan_.a_rows() * shape_.a_planes;
  double b_lines_ = plan_.b_lines() / (plan_.resident_b ? waves_ : 1);
  double read_bytes_ = plan_.walk.read_bytes + plan_.gemm->operand_bytes();
  // A single wave of small blocks starts early, and draws its operands into the L2 cache while it waits.
  bool is_warm_ = !tiling_.is_persistent() && waves_ == 1 && read_bytes_ < static_cast<double>(device_.l2_bytes) / 3;
};

}  // namespace

[[gnu::weak]] const HopperCosts& hopper_costs() { return kFittedHopperCosts; }

double estimate_us(const HopperGemm& plan, const DeviceInfo& device) { return Estimate(plan, device).us(); }

}  // namespace anydnn::impl::cuda
