// Describes a GEMM to the tensor-core kernels, whichever primitive it comes from.
#pragma once

#include <optional>

#include "gpu/common/gemm/gemm_output.hpp"
#include "gpu/cuda/gemm/staging.hpp"

namespace anydnn::impl::cuda {

namespace tile_order {
using u32 = uint32_t;
using u64 = uint64_t;
#define FUNC inline
#include "gpu/cuda/gemm/tile_order.h"
#undef FUNC
}  // namespace tile_order
using tile_order::Extent;

// The result has `layers` layers of `rows` rows, each with `groups` times `columns` columns.
struct GemmShape {
  DataType type = DataType::undef;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t groups = 1;
  int64_t layers = 1;
  bool is_layered = false;  // If it is false, the kernel ignores `layers`.
  bool has_phases = false;  // The layers are the phases of a strided gradient. They share A and differ in K.
  // K is `taps` times `channels`. With phases, `taps` is the mean of all phases.
  double taps = 1;
  int64_t channels = 0;
  bool has_fixed_k = true;      // K does not depend on the batch size.
  bool k_may_be_empty = false;  // A layer may have no K at all.
  // Matmuls and gradients of weights are matmul-like. Their B is as large as A, and the attributes steer their split-K.
  bool is_matmul_like = false;
  // With shift_taps, each of `taps` stands for `shifts` taps, which read the same tile of A `shift_rows` rows apart.
  int shifts = 1;
  int shift_rows = 0;
  // In a gradient of weights, one box of B serves this many taps instead, each `shift_rows` further along K.
  int box_taps = 1;
  // These are the alignments in bytes of the lines of A and B, up to 128.
  int64_t a_alignment = 128;
  int64_t b_alignment = 128;

  int a_planes = 1;          // A complex A has two planes, the real and the imaginary.
  int accumulator_sets = 1;  // Dual and complex matmuls have two sets, each with its own B.
  // An MN-major operand has M or N innermost in memory. Otherwise it is K-major.
  bool a_mn_major = false;
  std::array<bool, 2> b_mn_major{};

  // Columns follow this axis of dst, where `neighbours` of them are adjacent. Rows follow `row_axes`.
  int axis = 1;
  int64_t neighbours = 1;
  Order row_axes;
  // dst is a plain matrix: rows count those axes row-major, groups follow one another along `axis`, and layers count
  // the axes before the rows.
  bool is_matrix = false;

  double a_bytes = 0;  // At least these bytes of A and of B must be read from memory.
  double b_bytes = 0;

  bool has_block_scales = false;  // A tile must then lie within one block of BlockScales.

  bool has_mn_major_b() const { return b_mn_major[0] || b_mn_major[accumulator_sets - 1]; }
  int products() const { return a_planes * accumulator_sets; }
  int64_t tiles(int m, int n) const { return layers * div_up(rows, m) * groups * div_up(columns, n); }
};

// A Gemm is a problem as a tensor-core kernel sees it.
struct Gemm {
  explicit Gemm(const Problem& problem);

  std::shared_ptr<Problem> results;  // The kernel takes its dst and its epilogue from this problem.
  bool has_raw_sums;                 // accumulator.cuh explains RAW_SUMS.
  GemmShape shape;
  Staging staging;
  const gpu::EpilogueHead* epilogue_head = nullptr;
  bool stores_pixels = false;  // dst is an image with its pixels innermost, which the lanes store as they have them.
  std::string suffix;          // It is appended to the names of the variants.

  // Adds the steps that zero points need, if there are any. It comes before other steps replace src or the weights.
  void prepare_zero_points(const PlanContext& context);
  // Tells whether an accumulator needs the Totals of accumulator.cuh, if K is cut into so many slices.
  bool has_long_sums(int slices) const;
  void define_accumulators(gpu::Source& source, bool are_long = false) const;
  double written_bytes() const;
  double operand_bytes() const;
  // Returns the time lost where direct stores into a channels-first dst write only parts of sectors.
  double partial_sectors_us(const gpu::SplitPlan& slices) const;
  // Returns the operands that are the same for all rows. A kernel keeps a few of them in registers.
  std::vector<Operand> column_operands() const;
  // Returns the form of the epilogue for a kernel whose threads each have up to `most` neighbouring columns.
  gpu::EpilogueForm form(int most) const;
  // Returns the splits through the scratchpad for a kernel that has `steps` steps of K in each of its `tiles`.
  std::vector<SplitK> splits(int64_t steps, int64_t tiles, int64_t num_sms, int blocks_per_sm) const;
};

// A TileWalk maps blocks to tiles of m x n. tile_order.h explains the band and the stripe.
struct TileWalk {
  // Picks the walk that reads the least from memory, if `at_once` tiles are being computed at any time.
  TileWalk(const GemmShape& shape, int m, int n, int64_t at_once, const DeviceInfo& device);

  int64_t band;
  int64_t stripe;
  double read_bytes;  // The walk reads this many bytes of A and B.
};

// Returns the launch argument for clusters that each take m x n results, `block_k` of K at a time, in one of `slices`.
Extent extent_of(const GemmShape& shape, int m, int n, int block_k, int slices, const TileWalk& walk);

// Defines the constants that the scheduler and both main loops read.
void define_gemm(gpu::Source& source, const Gemm& gemm, int m, int n, int slices);

// Declines what is no sum of plain products, even after a correction for zero points.
std::optional<Decline> check_for_plain_sums(const Problem& problem, const DeviceInfo& device);
std::optional<Decline> check_for_tensor_cores(const Problem& problem, const DeviceInfo& device, bool needs_hopper);
// Returns the most products of bytes that an s32 can always hold, for a source of this type and weights of either.
int64_t most_terms_in_s32(DataType src);
// The kernels count rows, K and tiles in 32 bits.
std::optional<Decline> check_counts(const Gemm& gemm);

// Returns the tensor cores' operations per microsecond.
inline double tensor_rate(const DeviceInfo& device, DataType type) {
  if (is_integer(type)) return device.int8_tensor_rate;
  return device.tensor_rate * 2 / static_cast<double>(size_of(type));
}

// Returns the rate through mma.sync. Hopper reaches its full rate only with wgmma.
inline double mma_rate(const DeviceInfo& device, DataType type) {
  return tensor_rate(device, type) * (device.arch == 90 ? 0.7 : 1);
}

// Returns a smooth maximum (the p-norm), because limits that are close to each other partly add up.
double soft_max(double sharpness, std::initializer_list<double> times);

inline double bytes_of(const Tensor& tensor) {
  return static_cast<double>(std::min(tensor.elements(), tensor.span()) * size_of(tensor.type));
}

}  // namespace anydnn::impl::cuda
