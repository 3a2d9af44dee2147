// Chooses how the streaming matmul divides a product among blocks and warps, and estimates its time. layout.cuh has the
// terms.
#pragma once

#include <vector>

#include "common/core/device.hpp"
#include "common/tensor/data_type.hpp"

namespace anydnn::impl::cuda {

constexpr int kStreamingTileColumns = 16;
constexpr int kStreamingStepK = 128;
constexpr int kTablePieceBytes = 8;  // A lane copies this much of a dense table.

struct StreamingShape {
  int64_t batches, rows, columns, size_k;
  int matrices;
  DataType weights_type;
  int tables;  // It counts those of scales and of zero points.
  int groups;  // A step has this many entries of a table for each column.
  bool constant_weights;
  double bytes;  // An execution moves this many to or from the memory.

  int64_t steps() const { return div_up(size_k, kStreamingStepK); }
  int unit_bytes() const { return kStreamingTileColumns * kStreamingStepK * bits_of(weights_type) / 8; }
};

struct StreamingTiling {
  int rows = 1, warp_tiles = 1, team_warps = 1, teams = 1, stages = 1;
  int blocks_per_sm = 1;
  int stage_bytes = 0;
  int shared_bytes = 0;
  int64_t row_blocks = 1, column_blocks = 1, blocks = 1;
  bool prefetches = false;
  int64_t prefetched_k = 0;  // The L2 cache is asked for the weights up to here while the previous kernel still runs.
  double us = 0;

  int tiles() const { return team_warps * warp_tiles; }
  int columns() const { return tiles() * kStreamingTileColumns; }
  int threads() const { return 32 * team_warps * teams; }
  // The floats between rows of sums in shared memory are padded against bank conflicts.
  int sum_stride() const { return columns() + 4; }
};

// Returns the best tiling for each number of rows in a block that is worth a score.
std::vector<StreamingTiling> streaming_tilings(const StreamingShape& shape, const DeviceInfo& device);

}  // namespace anydnn::impl::cuda
