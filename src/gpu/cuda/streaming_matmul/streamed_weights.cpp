#include "gpu/cuda/streaming_matmul/streamed_weights.hpp"

#include <numeric>

#include "common/util/text.hpp"
#include "gpu/common/matmul/matmul_source.hpp"
#include "gpu/cuda/streaming_matmul/streaming_tiling.hpp"

namespace anydnn::impl::cuda {
namespace {

int chunk_elements(DataType type) { return static_cast<int>(kVectorBytes * 8 / bits_of(type)); }

// 16-bit weights get K innermost. Narrower ones get it in blocks of one step, [K / 128][N][128], so that a warp reads
// one run of bytes, although a column has only 64 or 128 of them in a step.
Tensor best_layout(const Tensor& weights) {
  const int k_axis = weights.rank() - 2;
  Order order = row_major_order(weights.rank());
  if (bits_of(weights.type) < 16) return weights.laid_out(order, {{k_axis, kStreamingStepK}});
  std::swap(order[k_axis], order[k_axis + 1]);
  return weights.laid_out(order);
}

bool are_alike(const Operand& a, const Operand& b) { return a.tensor == b.tensor && a.groups == b.groups; }

// The kernel reads signed weights as unsigned ones that are larger by this much.
int sign_bias(DataType type) { return is_integer(type) ? -static_cast<int>(lowest_value(type)) : 0; }

// Tells whether a zero point plus that bias can pass 256, up to which bf16 has every integer.
bool may_be_far(DataType zero_points, DataType weights) {
  return bits_of(zero_points) > 8 || (zero_points == DataType::u8 && sign_bias(weights) > 0);
}

}  // namespace

void StreamedWeights::choose_layouts(MatmulProblem& p) {
  for (int matrix = 0; matrix < p.sums(); ++matrix) {
    const auto conversion = std::ranges::find(p.conversions, p.stored_weights(matrix).arg, &InputConversion::id);
    Tensor& stored = conversion != p.conversions.end() ? conversion->from : matrix == 0 ? p.weights : p.dual->weights;
    if (stored.any) stored = best_layout(stored);
  }
}

StreamedWeights::StreamedWeights(const MatmulProblem& p)
    : matrices_{p.stored_weights(0), p.stored_weights(1)},
      dst_(p.dst),
      k_axis_(p.row_axis()),
      n_axis_(p.column_axis()) {}

bool StreamedWeights::has_layout() const {
  const Tensor& t = first().tensor;
  if (t.is_plain()) return gpu::has_vectors(t, k_axis_, chunk_elements(t.type));
  return t.blocks == std::vector<Block>{{k_axis_, kStreamingStepK}};
}

std::optional<Decline> StreamedWeights::check() const {
  const Tensor& t = first().tensor;
  const StoredWeights& second = matrices_[1];
  if (t.type != second.tensor.type || !same_layout(t, second.tensor))
    return decline("its two matrices of weights are {} and {}; they must be alike", t, second.tensor);
  if (!are_alike(first().scales, second.scales) || !are_alike(first().zero_points, second.zero_points))
    return decline("the scales and zero points of its two matrices of weights differ in type or groups");
  if (first().zero_points && !is_integer(t.type)) return decline("weights are {}, and have zero points", t.type);
  if (!has_layout()) {
    return decline("weights {} must have K innermost, in whole vectors of {} bytes or in blocks of {}", t, kVectorBytes,
                   kStreamingStepK);
  }
  constexpr int64_t kMostTableBytes = 1 << 28;  // The kernel counts their bits in 32.
  for (const Operand* table : {&first().scales, &first().zero_points}) {
    if (const int64_t bytes = *table ? table->unexpanded().span_bytes() : 0; bytes > kMostTableBytes)
      return decline("{} has {} bytes; the limit is 2^28", argument_name(table->arg), bytes);
  }
  constexpr int kMmaK = 16;
  if (group_k() < kMmaK) return decline("its groups along K are multiples of only {}; it needs {}", group_k(), kMmaK);
  return std::nullopt;
}

int StreamedWeights::group_k() const {
  int64_t group = kStreamingStepK;
  for (const Operand* table : {&first().scales, &first().zero_points}) {
    if (*table && table->unexpanded().size(k_axis_) > 1) group = std::gcd(group, table->groups[0]);
  }
  return static_cast<int>(group);
}

int StreamedWeights::tables() const { return (first().scales ? 1 : 0) + (first().zero_points ? 1 : 0); }

bool StreamedWeights::has_dense_tables() const {
  const auto is_dense = [&](const Operand& operand) {
    if (!operand) return true;
    const Tensor table = operand.unexpanded();
    return table.size(n_axis_) == dst_.size(n_axis_) &&
           gpu::has_vectors(table, n_axis_, 8 * kTablePieceBytes / bits_of(table.type));
  };
  return tables() > 0 && is_dense(first().scales) && is_dense(first().zero_points);
}

bool StreamedWeights::has_aligned_tables(const Args& args, const impl::Device& device) const {
  const auto is_aligned = [&](const Operand& table) {
    return !table || device.position(args[table.arg]) % kTablePieceBytes == 0;
  };
  return std::ranges::all_of(matrices_,
                             [&](const StoredWeights& w) { return is_aligned(w.scales) && is_aligned(w.zero_points); });
}

void StreamedWeights::define_table(gpu::Source& source, const std::string& name, const Operand& operand) const {
  source.define("HAS_" + upper_case(name), static_cast<bool>(operand));
  if (!operand) return;
  const Tensor table = operand.unexpanded();
  gpu::define_tensor(source, name, table, gpu::with_batch_of(dst_, table));
  source.define(upper_case(name) + "_BITS", bits_of(table.type));
  source.pass_divisor(name + "_group_k", operand.groups[0]).pass_divisor(name + "_group_n", operand.groups[1]);
  const int64_t row_bits = table.size(k_axis_) > 1 ? table.stride(k_axis_) * bits_of(table.type) : 0;
  source.define(upper_case(name) + "_WHOLE_WORDS", row_bits % 32 == 0).pass(name + "_row_bits", row_bits);
  source.pass(name + "_stride_n", table.size(n_axis_) > 1 ? table.stride(n_axis_) : 0);
}

void StreamedWeights::define(gpu::Source& source) const {
  const Tensor& t = first().tensor;
  const Operand& zero_points = first().zero_points;
  source.define("WEIGHT_BITS", bits_of(t.type)).define("GROUPS", kStreamingStepK / group_k());
  source.define("INTEGER_WEIGHTS", is_integer(t.type)).define("SIGN_BIAS", sign_bias(t.type));
  source.define("FAR_ZERO_POINTS", zero_points && may_be_far(zero_points.tensor.type, t.type));
  source.define("ZERO_POINTS_SIGN_BIAS",
                zero_points && bits_of(zero_points.tensor.type) <= 8 ? sign_bias(zero_points.tensor.type) : 0);
  source.define("PACKED_WEIGHTS", !t.is_plain() && t.stride(n_axis_) == kStreamingStepK);
  source.pass("column_bytes", t.size(n_axis_) > 1 ? bytes_for(t.type, t.stride(n_axis_)) : 0);
  source.pass("step_bytes", bytes_for(t.type, t.is_plain() ? kStreamingStepK : t.stride(k_axis_)));
  define_table(source, "scales", first().scales);
  define_table(source, "zero_points", zero_points);
}

void StreamedWeights::add_args(gpu::KernelArgs& values, const Args& args) const {
  for (const StoredWeights& w : matrices_) {
    for (const int arg : {w.arg, w.scales.arg, w.zero_points.arg}) values.add(args[arg != 0 ? arg : w.arg]);
  }
}

}  // namespace anydnn::impl::cuda
