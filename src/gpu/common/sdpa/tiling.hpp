// The tilings of tile_products.h, and the source and arguments that scores.h needs.
#pragma once

#include "common/problems/sdpa.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct AttentionTiling {
  int row_threads, lanes;
  int rows_each, columns_each;
  int chunk;  // This many channels pass through shared memory at a time.

  // Returns the tilings that fit the device, where each row of a tile sums this many channels. It is never empty.
  static std::vector<AttentionTiling> candidates(const DeviceInfo& device, int64_t summed_channels);

  int threads() const { return row_threads * lanes; }
  int rows() const { return row_threads * rows_each; }
  int columns() const { return lanes * columns_each; }
  std::string name() const { return fmt::format("{}x{}", rows(), columns()); }
  // Estimates the time of `groups`, each of which passes over `columns`, with this many multiply-adds for a score.
  double us(const DeviceInfo& device, int64_t groups, double columns, int64_t multiply_adds) const;

  // Returns an attention_source with the tiling's macros.
  Source source(const char* file, const Attention& p) const;
};

// Returns a source that has all that ATTENTION_PARAMETERS need, and flat_offset for the log-sum-exp.
Source attention_source(const char* file, const Attention& p);

// Defines flat_offset(Position), which counts the batch, heads and tokens of the queries row-major.
void define_flat_rows(Source& source, const Attention& p);

// Appends the values of ATTENTION_PARAMETERS that follow the sizes.
void add_attention_args(KernelArgs& values, const Attention& p, const Args& args);

}  // namespace anydnn::impl::gpu
