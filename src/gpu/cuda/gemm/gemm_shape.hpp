// What the kernels of the tensor cores need to know of a matrix product, whichever primitive it comes from.
#pragma once

#include <optional>

#include "gpu/common/gemm/gemm_output.hpp"
#include "gpu/cuda/gemm/staging.hpp"

namespace anydnn::impl::cuda {

// The result has `layers` layers of `rows` rows, each with `groups` times `columns` columns.
struct GemmShape {
  DataType type = DataType::undef;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t groups = 1;
  int64_t layers = 1;
  bool is_layered = false;  // kernels read `layers` at all
  bool has_phases = false;  // the layers share A, and differ in depth
  // The depth is `taps` runs of `channels`. With phases, that is its mean.
  double taps = 1;
  int64_t channels = 0;
  bool has_fixed_depth = true;  // it does not follow the batch
  // A matrix product or a gradient of weights: B is as large as A, and the attributes steer the split.
  bool is_deep = false;
  // Each of `taps` stands for so many, which read the same lines of A, each `shift_rows` further down.
  int shifts = 1;
  int shift_rows = 0;
  // The largest power of two, up to 128, that divides the distance in bytes of the lines of A, and of B.
  int64_t a_alignment = 128;
  int64_t b_alignment = 128;

  int a_planes = 1;
  int sums = 1;
  // Whether neighbours in memory lie across the rows or columns, and not along the depth.
  bool a_across = false;
  std::array<bool, 2> b_across{};

  // Columns follow this axis of dst, in runs of `neighbours`; rows follow `row_axes`.
  int axis = 1;
  int64_t neighbours = 1;
  Order row_axes;
  // Rows count those axes row-major, groups follow one another along `axis`, and layers count the axes before the rows.
  bool is_matrix = false;

  double a_bytes = 0;  // the least that must come from memory
  double b_bytes = 0;

  int products() const { return a_planes * sums; }
  int64_t tiles(int m, int n) const { return layers * div_up(rows, m) * groups * div_up(columns, n); }
};

// A problem as such a kernel sees it.
struct Gemm {
  explicit Gemm(const Problem& problem);

  std::shared_ptr<Problem> results;  // has the dst and the epilogue
  bool has_raw_sums;                 // see accumulator.cuh
  GemmShape shape;
  Staging staging;
  const gpu::EpilogueHead* epilogue_head = nullptr;
  std::string suffix;  // for the names of variants

  // Whether an accumulator needs the Totals of accumulator.cuh, if K is cut into so many slices.
  bool has_long_sums(int slices) const;
  void define_sums(gpu::Source& source, bool are_long = false) const;
  double written_bytes() const;
  double operand_bytes() const;
  // The operands that are the same for all rows. A kernel keeps a few of them in registers.
  std::vector<Operand> column_operands() const;
  // For a kernel whose threads each have up to `most` neighbouring columns.
  gpu::EpilogueForm form(int most) const;
  // The splits through the scratchpad for a kernel that has `steps` steps of depth in each of its `tiles`.
  std::vector<Split> splits(int64_t steps, int64_t tiles, int64_t units, int blocks_per_unit) const;
};

// The mapping of blocks to tiles of m x n; tile_order.h explains it.
struct TileWalk {
  // The one that reads the least from memory, if `at_once` tiles are being computed at any time.
  TileWalk(const GemmShape& shape, int m, int n, int64_t at_once, const DeviceInfo& device);

  int64_t band;
  int64_t stripe;
  double read_bytes;  // of A and B
};

// What scheduler.cuh takes at the launch.
struct Extent {
  explicit Extent(const GemmShape& shape) : rows(shape.rows), layers(shape.layers), depth(shape.channels) {}
  uint32_t rows, layers, depth;
};

// The constants that the scheduler and both main loops read.
void define_gemm(gpu::Source& source, const Gemm& gemm, int m, int n, int slices, const TileWalk& walk);

// Declines zero points, with which integer sums would no longer be plain products.
std::optional<Decline> check_for_plain_sums(const Problem& problem);
std::optional<Decline> check_for_tensor_cores(const Problem& problem, const DeviceInfo& device, bool needs_hopper);
// The most products of bytes that an s32 can always hold, for a source of this type and weights of either.
int64_t most_terms_in_s32(DataType src);
// The kernels count rows, depth and tiles in 32 bits.
std::optional<Decline> check_counts(const Gemm& gemm);

// Operations per microsecond.
inline double tensor_rate(const DeviceInfo& device, DataType type) {
  if (is_integer(type)) return device.int8_tensor_rate;
  return device.tensor_rate * 2 / static_cast<double>(size_of(type));
}

// The same through mma.sync: Hopper's full rate needs wgmma.
inline double mma_rate(const DeviceInfo& device, DataType type) {
  return tensor_rate(device, type) * (device.arch == 90 ? 0.55 : 1);
}

// A maximum with a rounded corner: limits that are close hinder each other.
double soft_max(double sharpness, std::initializer_list<double> times);

inline double bytes_of(const Tensor& tensor) {
  return static_cast<double>(std::min(tensor.elements(), tensor.span()) * size_of(tensor.type));
}

}  // namespace anydnn::impl::cuda
