// Tilings, scores and constants for the kernels on tiled_gemm.h.
#pragma once

#include "common/core/implementation.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct GemmShape {
  int64_t rows, columns, depth;
  int64_t products = 1;  // each with its own tiles
  int panels_a = 1, panels_b = 1;
};

struct GemmTiling {
  int m, n;  // of one panel
  int threads_m, threads_n;
  double share_of_peak;  // larger blocks of registers need fewer loads for each multiplication
  int teams = 1;         // of threads_m x threads_n, which share the depth

  int threads() const { return teams * threads_m * threads_n; }
  // The depth that a group takes at a time.
  int round() const;
  int64_t tiles(const GemmShape& shape) const {
    return div_up(shape.rows, m) * div_up(shape.columns, n) * shape.products;
  }
  double us(const GemmShape& shape, double bytes, const DeviceInfo& device) const;
  std::string name() const;
};

// Those that fit the device.
std::vector<GemmTiling> gemm_tilings(const GemmShape& shape, const DeviceInfo& device);
Decline no_gemm_tiling(const DeviceInfo& device);

// How threads fetch a panel.
struct PanelAccess {
  enum Way { along_depth, line_each, across_lines };
  Way way;
  int run;

  // An axis of a tensor, of which a panel spans `length` neighbours at a time.
  struct Span {
    int axis;
    int64_t length;
  };
  static PanelAccess to(const Tensor& tensor, Span lines, Span depth, bool aligned);
};

// The longest vector of up to 4 elements that stays within a span.
int quad_run(const Tensor& tensor, PanelAccess::Span span, bool aligned);

struct GemmAccess {
  DataType a_type, b_type;
  std::vector<PanelAccess> panels = {};  // NOLINT(*-redundant-member-init)
  int64_t longest_k = 0;                 // The most that one tile sums, after any split.
  int dst_run = 1;
  bool dst_by_row = false;    // neighbours in dst's memory are in a column
  bool whole_rounds = false;  // every tile's depth is a multiple of the round
};

void define_gemm(Source& source, const GemmShape& shape, const GemmTiling& tiling, const GemmAccess& access);

}  // namespace anydnn::impl::gpu
