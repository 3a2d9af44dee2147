// Products of few rows on the tensor cores, which stream the weights as the user stores them, compressed or not.
#include <mutex>
#include <numeric>

#include "common/core/implementation.hpp"
#include "gpu/common/gemm/summing_kernel.hpp"
#include "gpu/common/matmul/matmul_source.hpp"
#include "gpu/cuda/streaming_matmul/streamed_weights.hpp"
#include "gpu/cuda/streaming_matmul/streaming_tiling.hpp"

namespace anydnn::impl::cuda {
namespace {

// Each block of rows reads and expands the weights again. With more rows than this, it is faster to expand them once.
constexpr int64_t kMostRows = 512;
// Weights that need no expanding suit a GEMM's tiles as soon as they have a second block of rows.
constexpr int64_t kMostRowsOfPlainWeights = 64;
// The sums of the groups are added one by one, and this keeps their number within that of long_sums.h's longest chain.
constexpr int64_t kMostGroups = 4096;
constexpr int kSrcChunkElements = 8;

std::optional<Decline> check_kind(const MatmulProblem& p, const DeviceInfo& device) {
  if (device.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", device.arch);
  if (!is_half(p.src.type)) return decline("src is {}; it takes f16 and bf16", p.src.type);
  if (p.complex) return decline("it takes no complex products");
  if (const int other = p.other_converted_argument()) return decline("{} needs converting", argument_name(other));
  if (!p.aligned) return decline("it needs pointers that are multiples of {} bytes", kVectorBytes);
  if (p.size_k() == 0) return decline("src {} is empty", p.src.sizes());
  const std::vector<SplitK> splits = gpu::splits_to_offer(p.attr, SplitK::kMostSlices, {2});
  if (std::ranges::find(splits, SplitK()) == splits.end())
    return decline("the attributes ask for split-K, and its blocks take all of K");
  return std::nullopt;
}

std::optional<Decline> check_sizes(const MatmulProblem& p) {
  const int64_t most_rows = p.conversions.empty() ? kMostRowsOfPlainWeights : kMostRows;
  if (p.rows() > most_rows) return decline("it has {} rows; the limit is {}", p.rows(), most_rows);
  if (p.dst.is_padded()) return decline("dst {} has padding", p.dst);
  if (!p.src.is_plain() || !gpu::has_vectors(p.src, p.column_axis(), kSrcChunkElements))
    return decline("src {} must have K innermost, in rows of whole vectors of {} bytes", p.src, kVectorBytes);
  if (p.dst.elements() > kMaxInt32 / 2) return decline("dst has {} elements; the limit is 2^30", p.dst.elements());
  return std::nullopt;
}

// These are the operands of the epilogue that have a value for each column.
std::vector<Operand> column_operands(const MatmulProblem& p) {
  std::vector<Operand> result;
  for (const Operand* operand : p.operands()) {
    if (operand->varies_only_along(p.column_axis())) result.push_back(*operand);
  }
  return result;
}

class StreamingMatmul {
 public:
  using Problem = MatmulProblem;
  using Plan = StreamingTiling;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (const auto refusal = check_kind(given, device)) return *refusal;
    StreamedWeights::choose_layouts(given);
    given.settle_layouts();
    const Problem p = given.as_stored();
    if (const auto refusal = check_sizes(p)) return *refusal;
    const StreamedWeights weights(p);
    if (const auto refusal = weights.check()) return *refusal;
    if (const int64_t most = kMostGroups * weights.group_k(); p.size_k() > most)
      return decline("K is {}; the limit is {}", p.size_k(), most);

    const StreamingShape shape{.batches = p.batches(),
                               .rows = p.rows(),
                               .columns = p.columns(),
                               .size_k = p.size_k(),
                               .matrices = p.sums(),
                               .weights_type = p.weights.type,
                               .tables = weights.tables(),
                               .groups = kStreamingStepK / weights.group_k(),
                               .constant_weights = p.has_constant_weights(),
                               .bytes = given.argument_bytes()};
    std::vector<Offer<Plan>> offers;
    for (const StreamingTiling& t : streaming_tilings(shape, device)) {
      offers.push_back(
          {.plan = t, .us = t.us, .variant = fmt::format("{}x{}", t.rows, t.columns()), .needs_alignment = true});
    }
    if (offers.empty()) return decline("no tile fits the card's {} bytes of shared memory", device.shared_per_group);
    return offers;
  }

  StreamingMatmul(const Problem& given, const Plan& t, impl::Device& device)
      : p_(given.as_stored()),
        weights_(p_),
        tiling_(t),
        device_(device),
        has_dense_tables_(weights_.has_dense_tables()),
        kernel_(build(has_dense_tables_)) {}

  void run(const Args& args, Queue& queue) const {
    const bool fits = !has_dense_tables_ || weights_.has_aligned_tables(args, device_);
    const gpu::SummingKernel& kernel = fits ? kernel_ : kernel_for_any_tables();
    gpu::KernelArgs values(kernel.sizes(), args[ANYDNN_ARG_SRC]);
    weights_.add_args(values, args);
    kernel.launch(values, args, queue);
  }

 private:
  gpu::SummingKernel build(bool for_dense_tables) const {
    const gpu::Grid grid{.groups = tiling_.blocks,
                         .threads = tiling_.threads(),
                         .shared_bytes = tiling_.shared_bytes,
                         .spread_up_to = 1};
    const gpu::Source source = source_of(p_, weights_, tiling_).define("DENSE_TABLES", for_dense_tables);
    return {p_, {}, form_of(p_, tiling_), source, "streaming_matmul", grid, device_};
  }

  // Tables may lie at any address. The first execution that brings one off alignment compiles this kernel.
  const gpu::SummingKernel& kernel_for_any_tables() const {
    const std::lock_guard lock(mutex_);
    if (!for_any_tables_) for_any_tables_.emplace(build(false));
    return *for_any_tables_;
  }

  static gpu::EpilogueForm form_of(const Problem& p, const Plan& t) {
    // One row has fewer results than the block has threads.
    return {.axis = p.column_axis(),
            .vector_width = t.rows == 1 ? 1 : static_cast<int>(std::gcd<int64_t>(p.columns(), 4)),
            .aligned = true,
            .held = column_operands(p),
            .head = &gpu::paired_epilogue()};
  }

  static gpu::Source source_of(const Problem& p, const StreamedWeights& weights, const Plan& t) {
    gpu::Source source = gpu::matmul_source("gpu/cuda/streaming_matmul/streaming_matmul.cu", p);
    source.define("ROWS", t.rows).define("WARP_TILES", t.warp_tiles).define("TEAM_WARPS", t.team_warps);
    source.define("TEAMS", t.teams).define("STAGES", t.stages).define("STAGE_BYTES", t.stage_bytes);
    source.define("BLOCKS_PER_SM", t.blocks_per_sm).define("SUM_STRIDE", t.sum_stride());
    source.define("PREFETCHES_WEIGHTS", t.prefetches);
    source.define("CONSTANT_WEIGHTS", p.has_constant_weights());
    source.define("COLUMN_OPERANDS", std::ssize(column_operands(p)));
    source.define("IS_BF16", p.src.type == DataType::bf16);
    source.define("INTEGER_SUMS", false).define("RAW_SUMS", false).define("LONG_SUMS", false);
    source.pass("src_row_stride", p.rows() > 1 ? p.src.stride(p.row_axis()) : 0);
    source.pass_divisor("row_blocks", t.row_blocks).pass_divisor("column_blocks", t.column_blocks);
    source.pass("prefetched_k", t.prefetched_k);
    weights.define(source);

    return source;
  }

  Problem p_;
  StreamedWeights weights_;
  Plan tiling_;
  impl::Device& device_;
  bool has_dense_tables_;
  gpu::SummingKernel kernel_;
  mutable std::mutex mutex_;
  mutable std::optional<gpu::SummingKernel> for_any_tables_;
};

}  // namespace

Implementation streaming_matmul() {
  return describe<StreamingMatmul>("streaming").also_taking(kNarrowTypes).taking_unconverted();
}

}  // namespace anydnn::impl::cuda
