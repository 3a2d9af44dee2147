// The tiling and constants of the kernels on rows.h.
#pragma once

#include "common/core/problem.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct RowTiling {
  int axis;
  int run;
  int lanes;  // threads that share a row
  int threads;
  bool in_registers;
  int64_t rows;  // with dst's padding

  // For rows of p.dst along `axis`, which are made from those of `inputs`.
  static RowTiling choose(const Problem& p, int axis, std::vector<const Tensor*> inputs, const DeviceInfo& device,
                          int most_lanes = 1024);

  Grid grid() const { return {div_up(rows, threads / lanes), threads}; }
  double us(const Problem& p, const DeviceInfo& device) const;
  // With src, dst and the epilogue.
  Source source(const char* file, const Problem& p) const;
};

}  // namespace anydnn::impl::gpu
