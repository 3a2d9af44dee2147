#include "gpu/cuda/sdpa_backward/pass.hpp"

#include <numbers>
#include <numeric>

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::cuda::backward_attention {
namespace {

using Backward = SdpaBackwardProblem;
constexpr int kToken = Attention::kToken;
constexpr int kElementBytes = 2;
constexpr int kChunkChannels = 8;
constexpr int kRowGranule = 64;

std::array<BoundTensor, 2> side_of(const Backward& p, bool is_keys) {
  if (is_keys) return {{{ANYDNN_ARG_KEYS, &p.keys}, {ANYDNN_ARG_VALUES, &p.values}}};
  return {{{ANYDNN_ARG_QUERIES, &p.src}, {ANYDNN_ARG_DIFF_DST, &p.diff_result}}};
}

View view_of(const BoundTensor& operand, const Args& args) {
  const Tensor& tensor = *operand.tensor;
  const auto stride = [&](int axis) { return tensor.size(axis) > 1 ? tensor.stride(axis) * size_of(tensor.type) : 0; };
  return {args[operand.id].as<u8>(), stride(Attention::kBatch), stride(Attention::kHead), stride(kToken),
          stride(Attention::kChannel)};
}

}  // namespace

std::optional<Decline> check_problem(const Backward& p, const DeviceInfo& device) {
  if (device.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", device.arch);
  if (!is_half(p.src.type)) return decline("queries is {}; it takes f16 and bf16", p.src.type);
  for (const int64_t size : {p.head_size(), p.value_size()}) {
    if (size > kLargestHead || size % kChunkChannels != 0)
      return decline("a head size is {}; it takes multiples of {} up to {}", size, kChunkChannels, kLargestHead);
  }
  for (const auto& [name, tensor] : {std::pair("queries", &p.src),
                                     {"keys", &p.keys},
                                     {"values", &p.values},
                                     {"dst", &p.result},
                                     {"diff_queries", &p.dst},
                                     {"diff_keys", &p.diff_keys},
                                     {"diff_values", &p.diff_values},
                                     {"diff_dst", &p.diff_result}}) {
    if (tensor->type != p.src.type)
      return decline("{} is {} and queries is {}; it needs one type for all", name, tensor->type, p.src.type);
    if (!gpu::has_vectors(*tensor, Attention::kChannel, kChunkChannels))
      return decline("{} is {}; it needs dense channels, and other strides in multiples of 16 bytes", name, *tensor);
    // Tiles, blocks and heads are counted in 32 bits, with room for parts.
    constexpr int64_t kMostTokens = int64_t{1} << 30;
    const int64_t tokens = tensor->elements() / tensor->size(Attention::kChannel);
    if (tokens == 0 || tokens > kMostTokens)
      return decline("{} has {} tokens in all its heads; it takes 1 to 2^30", name, tokens);
  }
  if (!p.aligned) return decline("it needs pointers that are multiples of 16 bytes");
  return std::nullopt;
}

std::vector<Pass> Pass::all_of(const Backward& p) {
  // The accumulators of a box take 32 registers of a thread. A mask or a soft cap needs more for the scores.
  const int most_gradient_boxes = p.options.mask || p.options.soft_cap != 0 ? 4 : 5;
  const std::array channels{static_cast<int>(p.head_size()), static_cast<int>(p.value_size())};
  const Pass dq{.rows_are_keys = false, .makes_dq_or_dk = true, .makes_dv = false, .channels = channels};
  const Pass dk{.rows_are_keys = true, .makes_dq_or_dk = true, .makes_dv = false, .channels = channels};
  const Pass dv{.rows_are_keys = true, .makes_dq_or_dk = false, .makes_dv = true, .channels = channels};
  const Pass both{.rows_are_keys = true, .makes_dq_or_dk = true, .makes_dv = true, .channels = channels};
  if (both.boxes(FOR_S) + both.boxes(FOR_DP) > most_gradient_boxes) return {dq, dk, dv};
  return {dq, both};
}

int Pass::gradient_channels() const {
  return (makes_dq_or_dk ? channels[FOR_S] : 0) + (makes_dv ? channels[FOR_DP] : 0);
}

int Pass::multiply_adds() const {
  return kKStep * (k_steps(FOR_S) + (a_operands() - 1) * k_steps(FOR_DP)) + gradient_channels();
}

int Pass::a_bytes(int rows) const { return rows * kBoxRowBytes * (boxes(FOR_S) + (a_operands() - 1) * boxes(FOR_DP)); }

int Pass::b_bytes(int columns) const {
  constexpr int kStatisticsBytes = 2 * sizeof(float);
  return columns * (kBoxRowBytes * (boxes(FOR_S) + boxes(FOR_DP)) + (rows_are_keys ? kStatisticsBytes : 0));
}

std::array<BoundTensor, 2> Pass::a(const Backward& p) const { return side_of(p, rows_are_keys); }
std::array<BoundTensor, 2> Pass::b(const Backward& p) const { return side_of(p, !rows_are_keys); }

std::array<BoundTensor, 2> Pass::gradients(const Backward& p) const {
  return {{rows_are_keys ? BoundTensor{ANYDNN_ARG_DIFF_KEYS, &p.diff_keys} : BoundTensor{ANYDNN_ARG_DST, &p.dst},
           {ANYDNN_ARG_DIFF_VALUES, &p.diff_values}}};
}

int64_t TiledPass::tiles_per_head(const Backward& p) const { return div_up(a(p)[0].tensor->size(kToken), rows); }

int64_t TiledPass::all_heads(const Backward& p) const {
  return p.sequence_count() * (rows_are_keys ? p.key_heads() * parts : p.heads());
}

int64_t TiledPass::first_row(const Backward& p, int64_t rank) const {
  return rows_are_keys ? rank * rows : round_up(p.src.size(kToken), kRowGranule) - (rank + 1) * rows;
}

int64_t TiledPass::blocks(const Backward& p, int64_t row, int64_t count) const {
  const sequences::Span queries{0, 0, p.src.size(kToken), p.src.size(kToken)};
  const sequences::Span keys{0, 0, p.keys.size(kToken), p.keys.size(kToken)};
  const int64_t last = row + count - 1;
  const sequences::Range seen = rows_are_keys ? queries_seeing(p.band(), queries, keys, row, last)
                                              : keys_seen(p.band(), queries, keys, std::max<int64_t>(row, 0), last);
  if (seen.begin >= seen.end) return 0;
  return div_up((div_up(seen.end, columns) - seen.begin / columns) * (rows_are_keys ? p.group() : 1), parts);
}

int64_t TiledPass::heads_in_cache(const Backward& p, const DeviceInfo& device) const {
  constexpr double kCacheShare = 0.7;
  const auto b_elements = static_cast<double>(b(p)[FOR_S].tensor->elements() + b(p)[FOR_DP].tensor->elements());
  const double share = kCacheShare * static_cast<double>(device.l2_bytes) / (kElementBytes * b_elements);
  return std::clamp<int64_t>(static_cast<int64_t>(share * static_cast<double>(all_heads(p))), 1, all_heads(p));
}

std::vector<int64_t> TiledPass::useful_parts(const Backward& p, int64_t slots) const {
  constexpr int64_t kMostParts = 32;
  constexpr int64_t kFewestBlocks = 2;
  std::vector<int64_t> counts{1};
  if (!rows_are_keys) return counts;
  // A second round of tiles lets short ones make up for long ones.
  for (const int64_t rounds : {1, 2}) {
    const int64_t count = std::min({rounds * slots / tiles(p), blocks(p, 0, rows) / kFewestBlocks, kMostParts});
    if (count > counts.back()) counts.push_back(count);
  }
  return counts;
}

int64_t TiledPass::partial_sums(const Backward& p) const {
  return parts > 1 ? all_heads(p) * p.keys.size(kToken) * gradient_channels() : 0;
}

double TiledPass::us(const Backward& p, const DeviceInfo& device, double compute_us) const {
  int64_t elements = rows_are_keys ? 0 : p.result.elements();
  for (const int operand : {FOR_S, FOR_DP}) {
    const int64_t transfers = (operand < a_operands() ? 1 : 0) + (makes(operand) ? 1 : 0);
    elements += transfers * a(p).at(operand).tensor->elements() + b(p).at(operand).tensor->elements();
  }
  // The arithmetic hides most of the traffic, or the traffic most of the arithmetic.
  constexpr double kExposedShare = 0.2;
  const double memory_us = static_cast<double>(kElementBytes * elements) / device.bandwidth;
  const double main_us =
      device.launch_us + std::max(compute_us, memory_us) + kExposedShare * std::min(compute_us, memory_us);
  // Partial sums are written, and then read by another launch.
  return main_us + (parts > 1 ? roofline_us(device, 0, 2 * sizeof(float) * static_cast<double>(partial_sums(p))) : 0);
}

std::string TiledPass::name() const {
  const char* gradient = !rows_are_keys ? "dq" : !makes_dv ? "dk" : !makes_dq_or_dk ? "dv" : "dkv";
  return fmt::format("{}{}x{}{}", gradient, rows, columns, parts > 1 ? fmt::format("_parts{}", parts) : "");
}

gpu::Source TiledPass::source(const char* file, const Backward& p, int64_t section_heads) const {
  gpu::Source source(file);
  source.use_wide_index(false).define("SRC_T", p.src.type).define("INTEGER_SUMS", false);
  source.define("RAW_SUMS", false).define("LONG_SUMS", false);
  source.define("HEAD_SIZE", channels[FOR_S]).define("VALUE_SIZE", channels[FOR_DP]);
  source.define("ROWS_ARE_KEYS", rows_are_keys).define("MAKES_DQ_OR_DK", makes_dq_or_dk).define("MAKES_DV", makes_dv);
  source.define("TILE_ROWS", rows).define("BLOCK_COLUMNS", columns).define("HAS_PARTS", parts > 1);

  const sequences::Band band = p.band();
  source.pass("left", band.left).pass("right", band.right).pass("is_from_bottom_right", band.is_from_bottom_right);
  source.pass("queries", p.src.size(kToken)).pass("keys", p.keys.size(kToken)).pass("heads", p.heads());
  source.pass("statistics_pitch", statistics_pitch(p)).pass_divisor("group", p.group()).pass_divisor("parts", parts);
  source.pass("all_heads", all_heads(p)).pass_divisor("tile_heads", all_heads(p) / p.sequence_count());
  source.pass("tiles", tiles(p)).pass("tiles_per_head", tiles_per_head(p));
  source.pass("section_heads", section_heads).pass_divisor("section_tiles", section_heads * tiles_per_head(p));
  return source;
}

double busiest_block(const std::vector<double>& costs, int64_t all_heads, int64_t section_heads, int64_t slots) {
  std::vector<double> busy(slots);
  int64_t slot = 0;
  int64_t direction = 1;
  for (int64_t first_head = 0; first_head < all_heads; first_head += section_heads) {
    for (const double cost : costs) {
      for (int64_t left = std::min(section_heads, all_heads - first_head); left > 0; --left) {
        busy[slot] += cost;
        const bool is_round_over = slot + direction < 0 || slot + direction == slots;
        slot += is_round_over ? 0 : direction;
        direction = is_round_over ? -direction : direction;
      }
    }
  }
  return std::ranges::max(busy);
}

double estimate_busiest_block(const std::vector<double>& costs, int64_t all_heads, int64_t slots) {
  constexpr int64_t kMostRoundsPlayed = 16;
  const int64_t rounds = div_up(all_heads * std::ssize(costs), slots);
  if (rounds <= kMostRoundsPlayed) return busiest_block(costs, all_heads, all_heads, slots);
  const double total = std::accumulate(costs.begin(), costs.end(), 0.) * static_cast<double>(all_heads);
  return total / static_cast<double>(slots) + std::ranges::min(costs) / 2;
}

PassKernel::PassKernel(const Backward& p, const TiledPass& pass, const Scratch& scratch, gpu::SizedKernel main,
                       Device& device)
    : p_(p), pass_(pass), scratch_(scratch), main_(std::move(main)) {
  if (pass.parts == 1) return;
  constexpr int kChannelsPerThread = 4;
  const gpu::Grid grid = gpu::thread_each(pass.partial_sums(p) / pass.parts / kChannelsPerThread, device.info());
  TiledPass any_tiling = pass;  // One kernel serves all tilings.
  any_tiling.rows = any_tiling.columns = kRowGranule;
  gpu::Source source = any_tiling.source("gpu/cuda/sdpa_backward/add_parts.cu", p, 1);
  add_parts_ = gpu::SizedKernel(device, source.define("THREADS", grid.threads), "add_parts", grid);
}

Arguments PassKernel::arguments_of(const Args& args) const {
  const SdpaOptions& options = p_.options;
  Arguments arguments{};
  for (const int operand : {FOR_S, FOR_DP}) {
    arguments.a[operand] = view_of(pass_.a(p_).at(operand), args);
    arguments.b[operand] = view_of(pass_.b(p_).at(operand), args);
    arguments.gradient[operand] = view_of(pass_.gradients(p_).at(operand), args);
  }
  arguments.result = view_of({kArgSaved, &p_.result}, args);
  if (options.mask) arguments.mask = view_of({ANYDNN_ARG_ATTN_MASK, &options.mask}, args);
  if (pass_.rows_are_keys) std::swap(arguments.mask.token_stride, arguments.mask.channel_stride);
  arguments.query_lengths = p_.query_side(&args).lengths;
  arguments.key_lengths = p_.key_side(&args).lengths;
  arguments.log_sum_exp = args[ANYDNN_ARG_LOG_SUM_EXP].as<float>();
  arguments.statistics = args[scratch_.statistics].as<float>();
  arguments.partial_sums = args[scratch_.partial_sums].as<float>();
  arguments.scale = p_.scale();
  arguments.scale_log2 = static_cast<float>(std::numbers::log2e * p_.scale());
  arguments.soft_cap = options.soft_cap;
  arguments.scale_over_cap = options.soft_cap != 0 ? p_.scale() / options.soft_cap : 0;
  return arguments;
}

}  // namespace anydnn::impl::cuda::backward_attention
