// The tilings of the Hopper GEMM, how each fits into a multiprocessor, and its score.
#pragma once

#include "gpu/cuda/gemm/gemm_shape.hpp"

namespace anydnn::impl::cuda {

struct HopperTiling {
  int m, n;             // n counts the columns of all sums
  int teams;            // that take turns, each with a tile of its own
  int team_size;        // warpgroups that share a tile
  int blocks_per_unit;  // 1: persistent blocks; more: a block for each tile
  int split = 1;        // blocks of a cluster that share a tile's depth
  int pair = 1;         // blocks of a cluster that share B

  bool is_persistent() const { return blocks_per_unit == 1; }
  int consumer_warps() const { return 4 * teams * team_size; }
};

struct HopperGemm {
  std::shared_ptr<const Gemm> gemm;
  HopperTiling tiling;
  int k_bytes;  // the depth of a block, and its swizzle: 32, 64 or 128
  ScratchLedger ledger;
  gpu::SplitPlan slices;  // through the scratchpad
  TileWalk walk;
  int stages = 0;
  int pieces = 0;  // a warp's buffers for the staged output; 0: results are stored from registers
  // NOLINTNEXTLINE(*-redundant-member-init)
  std::optional<Operand> tile_operand = {};  // such as a residual, which is loaded as dst is stored
  int table_bytes = 0;                       // for each warp; see tile_epilogue.cuh
  bool stores_by_map = false;
  bool resident_b = false;
  int consumer_registers = 0;  // 0: the roles do not trade registers
  int producer_registers = 0;
  gpu::Grid grid = {};

  const GemmShape& shape() const { return gemm->shape; }
  int columns() const { return tiling.n / shape().sums; }
  int block_depth() const { return static_cast<int>(k_bytes / size_of(shape().type)); }
  int64_t k_blocks() const;
  int depth_slices() const { return tiling.split * slices.split.count; }  // in a cluster or through the scratchpad
  int64_t k_blocks_per_slice() const { return div_up(k_blocks(), depth_slices()); }
  // The rows of A that are loaded, and the lines of A and B that one copy brings.
  int a_rows() const {
    if (tiling.m == 64 && shape().rows <= 32 && shape().is_deep && !shape().a_across) return 32;
    return tiling.m + static_cast<int>(round_up((shape().shifts - 1) * shape().shift_rows, 8));
  }
  int a_box() const { return shape().a_across ? 64 : a_rows(); }
  int b_box() const;
  int b_lines() const { return tiling.n * shape().shifts; }  // of a stage
  int64_t stored_bytes() const { return slices.is_parallel() ? 4 : size_of(gemm->results->dst.type); }
  // The staged output stores pieces of 16 rows of this length.
  int piece_row_bytes() const { return columns() * stored_bytes() % 128 == 0 ? 128 : 64; }
  int64_t tiles_per_row() const { return shape().groups * div_up(shape().columns, columns()); }
  // For all launches, and with each block of a cluster counted.
  int64_t work_items() const { return shape().tiles(tiling.m * tiling.pair, columns()) * tiling.pair * depth_slices(); }
  // "128x128:pingpong2"
  std::string name() const;
};

// The strides of the rows, and of the groups or layers, of a tensor like dst, if the copy engine can move it.
std::optional<std::pair<int64_t, int64_t>> matrix_strides(const GemmShape& shape, const Tensor& tensor);

// Every tiling that fits the product and the device.
std::vector<HopperGemm> plan_hopper_gemms(const std::shared_ptr<const Gemm>& gemm, int k_bytes,
                                          const DeviceInfo& device);
double estimate_us(const HopperGemm& plan, const DeviceInfo& device);

}  // namespace anydnn::impl::cuda
