// The tiling and constants of the kernels on rows.h.
#pragma once

#include "common/core/problem.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct RowTiling {
  int axis;
  int vector_width;
  int lanes;  // This many threads share a row.
  int threads;
  bool in_registers;
  int64_t rows;          // This includes dst's padding.
  int64_t chunks;        // A thread has this many.
  int64_t whole_chunks;  // These first ones lie within the row for every thread.

  // Chooses the tiling for rows of p.dst along `axis`, which are made from those of `inputs`.
  static RowTiling choose(const Problem& p, int axis, std::vector<const Tensor*> inputs, const DeviceInfo& device,
                          int most_lanes = 1024);

  // Returns a tiling whose kernel serves more lengths, where that costs little.
  RowTiling for_changing_lengths(const Problem& p, const DeviceInfo& device) const;

  // Tells whether the rows are too few to fill the device, so that the time is that of one thread.
  bool has_few_rows(const DeviceInfo& device) const;
  // Returns a tiling that gives each thread less of such a row.
  RowTiling with_more_lanes(const Problem& p, const DeviceInfo& device) const;

  Grid grid() const { return {div_up(rows, threads / lanes), threads}; }
  double us(const Problem& p, const DeviceInfo& device) const;
  // Returns a source with src, dst and the epilogue.
  Source source(const char* file, const Problem& p) const;
};

}  // namespace anydnn::impl::gpu
