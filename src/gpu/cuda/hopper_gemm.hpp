// Plans the Hopper matrix product of kernels/hopper: its tilings, their resources and their estimated times.
#pragma once

#include <string>
#include <vector>

#include "common/device.hpp"
#include "gpu/common/device.hpp"

namespace anydnn::impl::cuda {

struct GemmShape {
  int64_t rows;
  int64_t columns;  // of one group
  int64_t groups;
  int64_t k_blocks;
  int k_bytes;  // the depth of a block, and its swizzle: 32, 64 or 128
  DataType type;
  DataType dst_type;
  bool can_stage;         // the copy engine can store dst
  bool has_tile_operand;  // and load one operand of the epilogue in the same way
  double read_bytes;      // the least that must come from memory
  double written_bytes;
};

struct HopperTiling {
  int m, n;
  int teams;            // that take turns, each with a tile of its own
  int team_size;        // warpgroups that share a tile
  int blocks_per_unit;  // 1: persistent blocks; more: a block for each tile
  int split = 1;        // blocks that share a tile's depth

  bool is_persistent() const { return blocks_per_unit == 1; }
  int consumer_warps() const { return 4 * teams * team_size; }
};

struct HopperGemm {
  HopperTiling tiling;
  GemmShape shape;
  int stages = 0;
  int pieces = 0;  // a warp's buffers for the staged output; 0: results are stored from registers
  bool resident_b = false;
  bool dst_passes_cache = false;
  int consumer_registers = 0;  // 0: the roles do not trade registers
  int producer_registers = 0;
  gpu::Grid grid = {};

  // The staged output stores pieces of 16 rows of this length.
  int piece_row_bytes() const { return tiling.n * size_of(shape.dst_type) % 128 == 0 ? 128 : 64; }
  bool holds_tile_operand() const { return shape.has_tile_operand && pieces > 0; }
  int64_t tiles_per_row() const { return shape.groups * div_up(shape.columns, tiling.n); }
  int64_t tiles() const { return div_up(shape.rows, tiling.m) * tiles_per_row(); }
  // "128x128:pingpong2"
  std::string name() const;
  void define_constants(gpu::Source& source) const;
};

// Every tiling that fits the shape and the device.
std::vector<HopperGemm> plan_hopper_gemms(const GemmShape& shape, const DeviceInfo& device);
double estimate_us(const HopperGemm& gemm, const DeviceInfo& device);

}  // namespace anydnn::impl::cuda
