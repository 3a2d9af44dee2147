// Declares the tilings of the Hopper GEMM, how each fits into an SM, and its score.
#pragma once

#include "gpu/cuda/gemm/gemm_shape.hpp"

namespace anydnn::impl::cuda {

struct HopperTiling {
  int m, n;                 // n counts the columns of all accumulator sets.
  int consumer_groups;      // The groups take turns on the tensor cores (ping-pong), each with its own tile.
  int warpgroups_per_tile;  // This many warpgroups form a consumer group and share its tile.
  int blocks_per_sm;        // With 1 the blocks are persistent. With more, each tile has its own block.
  int split = 1;            // This many blocks of a cluster split a tile's K.
  int multicast = 1;        // This many blocks of a cluster share B through TMA multicast.

  bool is_persistent() const { return blocks_per_sm == 1; }
  int consumer_warps() const { return 4 * consumer_groups * warpgroups_per_tile; }
};

struct HopperGemm {
  std::shared_ptr<const Gemm> gemm;
  HopperTiling tiling;
  int k_bytes;  // A K block and its swizzle span 32, 64 or 128 bytes.
  ScratchLedger ledger;
  gpu::SplitPlan slices;  // This split-K goes through the scratchpad.
  TileWalk walk;
  int stages = 0;
  int pieces = 0;  // A warp has this many buffers for the staged output. With 0, results are stored from registers.
  // This operand, such as a residual, is loaded through the buffers of the staged output.
  std::optional<Operand> tile_operand = {};
  int table_bytes = 0;  // Each warp has a table of this size; see tile_epilogue.cuh.
  bool uses_tma_store = false;
  bool has_ragged_end = false;     // TMA stores only whole vectors, and the lanes store the rest of each row.
  int store_bytes = kVectorBytes;  // Without TMA, a lane stores this much of the staged output at a time.
  bool resident_b = false;
  int consumer_registers = 0;  // With 0, the roles do not trade registers.
  int producer_registers = 0;
  gpu::Grid grid = {};

  const GemmShape& shape() const { return gemm->shape; }
  int columns() const { return tiling.n / shape().accumulator_sets; }
  int block_k() const { return static_cast<int>(k_bytes / size_of(shape().type)); }
  int64_t k_blocks() const;
  int k_slices() const { return tiling.split * slices.split.count; }  // Both kinds of split-K count.
  int64_t k_blocks_per_slice() const { return div_up(k_blocks(), k_slices()); }
  // a_rows() rows of A are loaded. One TMA load brings a_box() lines of A, or b_box() lines of B.
  int a_rows() const {
    if (tiling.m == 64 && shape().rows <= 32 && shape().is_matmul_like && (!shape().a_mn_major || shape().box_taps > 1))
      return 32;
    return tiling.m + static_cast<int>(round_up((shape().shifts - 1) * shape().shift_rows, 8));
  }
  int a_box() const { return shape().a_mn_major ? std::min(64, a_rows()) : a_rows(); }
  int b_box() const;
  // A box of B that several taps share is this long along K.
  int shared_box_k() const { return block_k() + (shape().box_taps - 1) * shape().shift_rows; }
  // A stage has this many lines of B.
  int b_lines() const {
    return shape().box_taps > 1 ? static_cast<int>(round_up(shared_box_k(), 8)) : tiling.n * shape().shifts;
  }
  int64_t stored_bytes() const { return slices.is_parallel() ? 4 : size_of(gemm->results->dst.type); }
  // The staged output stores pieces of 16 rows of this length.
  int piece_row_bytes() const { return columns() * stored_bytes() % 128 == 0 ? 128 : 64; }
  int64_t tiles_per_row() const { return shape().groups * div_up(shape().columns, columns()); }
  // Counts the blocks' tiles of all launches. Each block of a cluster counts.
  int64_t work_items() const {
    return shape().tiles(tiling.m * tiling.multicast, columns()) * tiling.multicast * k_slices();
  }
  // Returns a name such as "128x128:pingpong2". Tuning files store it, so it must not change.
  std::string name() const;
};

// Returns the strides of the rows, and of the groups or layers, of a tensor like dst, if TMA can move it.
std::optional<std::pair<int64_t, int64_t>> matrix_strides(const GemmShape& shape, const Tensor& tensor);

// Returns every tiling that fits the product and the device.
std::vector<HopperGemm> plan_hopper_gemms(const std::shared_ptr<const Gemm>& gemm, int k_bytes,
                                          const DeviceInfo& device);
double estimate_us(const HopperGemm& plan, const DeviceInfo& device);

}  // namespace anydnn::impl::cuda
