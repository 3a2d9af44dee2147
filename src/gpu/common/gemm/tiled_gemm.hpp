// Tilings, scores and constants for the kernels on tiled_gemm.h.
#pragma once

#include "common/core/implementation.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct GemmShape {
  int64_t rows, columns, size_k;
  int64_t products = 1;  // There are this many GEMMs, each with its own tiles.
  int panels_a = 1, panels_b = 1;
};

struct GemmTiling {
  int m, n;  // These are the sizes of one panel.
  int threads_m, threads_n;
  double share_of_peak;  // Larger blocks of registers need fewer loads for each multiplication.
  int k_groups = 1;      // This many sets of threads_m x threads_n threads share K.

  int threads() const { return k_groups * threads_m * threads_n; }
  // Returns how much of K a group takes at a time.
  int k_step() const;
  int64_t tiles(const GemmShape& shape) const {
    return div_up(shape.rows, m) * div_up(shape.columns, n) * shape.products;
  }
  double us(const GemmShape& shape, double bytes, const DeviceInfo& device) const;
  std::string name() const;
};

// Returns the tilings that fit the device.
std::vector<GemmTiling> gemm_tilings(const GemmShape& shape, const DeviceInfo& device);
Decline no_gemm_tiling(const DeviceInfo& device);

// Describes how threads fetch a panel.
struct PanelAccess {
  enum Way { along_k, line_each, along_mn };
  Way way;
  int vector_width;

  // A Span is an axis of a tensor, of which a panel spans `length` neighbours at a time.
  struct Span {
    int axis;
    int64_t length;
  };
  static PanelAccess to(const Tensor& tensor, Span lines, Span k, bool aligned);
};

// Returns the longest vector of up to 4 elements that stays within a span.
int quad_vector_width(const Tensor& tensor, PanelAccess::Span span, bool aligned);

struct GemmAccess {
  DataType a_type, b_type;
  std::vector<PanelAccess> panels = {};
  int64_t longest_k = 0;  // This is the longest K of a tile, after any split.
  int dst_vector_width = 1;
  bool dst_by_row = false;     // Neighbours in dst's memory are in the same column.
  bool whole_k_steps = false;  // Every tile's K is a multiple of k_step().
};

void define_gemm(Source& source, const GemmShape& shape, const GemmTiling& tiling, const GemmAccess& access);

}  // namespace anydnn::impl::gpu
