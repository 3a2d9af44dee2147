// Forward attention for Hopper, with TMA and wgmma. It leaves the rarer options, and decoding, to sdpa_mma.
#include <numbers>

#include "gpu/common/jit/device.hpp"
#include "gpu/cuda/gemm/tensor_map.hpp"
#include "gpu/cuda/runtime/queue.hpp"
#include "gpu/cuda/sdpa/wgmma_tiling.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kWarpRows = 16;

std::optional<Decline> check_options(const SdpaProblem& p) {
  const SdpaOptions& o = p.options;
  // TMA loads whole blocks, so what lies past a length would reach the products.
  for (const auto& [name, tensor] : {std::pair("a mask", &o.mask),
                                     {"query lengths", &o.query_lengths},
                                     {"key lengths", &o.key_lengths},
                                     {"query offsets", &o.query_offsets},
                                     {"key offsets", &o.key_offsets},
                                     {"a page table", &o.page_table}}) {
    if (*tensor) return decline("the options have {}; it takes only causal masks and windows", name);
  }
  if (o.soft_cap != 0) return decline("the soft cap is {}; it takes none", o.soft_cap);
  if (!(p.scale() > 0)) return decline("the scale is {}; it must be positive", p.scale());
  if (!p.epilogue.steps.empty()) return decline("the epilogue has {} steps; it takes none", p.epilogue.steps.size());
  return std::nullopt;
}

std::optional<Decline> check_tensors(const SdpaProblem& p) {
  constexpr int64_t kMostRows = int64_t{1} << 30;
  const int64_t queries = p.src.size(Attention::kToken);
  if (queries <= kWarpRows) return decline("there are {} queries; it needs more than {}", queries, kWarpRows);
  if (p.src.elements() / p.head_size() > kMostRows) return decline("queries {} has over 2^30 rows", p.src.sizes());
  if (!p.aligned) return decline("TMA needs pointers that are multiples of 16 bytes");
  if (p.dst.type != p.src.type || !suits_tma(p.dst, Attention::kChannel))
    return decline("dst is {}; it must be {}, with the channels inside and strides of whole 16 bytes", p.dst,
                   p.src.type);
  return std::nullopt;
}

// Returns the values up to the last one that a query sees. TMA gives zeros for the others, which may never have been
// written, and whose NaN would survive a probability of 0.
Tensor values_in_sight(const SdpaProblem& p) {
  Tensor values = p.values;
  int64_t& tokens = values.axes[Attention::kToken].size;
  tokens = std::clamp<int64_t>(p.src.size(Attention::kToken) - 1 + KeyBand(p).reach, 1, tokens);
  return values;
}

class SdpaWgmma {
 public:
  using Problem = SdpaProblem;
  struct Plan {
    std::shared_ptr<const StagedAttention> staged;
    WgmmaAttentionTiling tiling;
  };

  static Answer<Plan> plan(Problem& p, const PlanContext& device) {
    if (device.arch != 90) return decline("the card is sm_{}; it needs sm_90", device.arch);
    if (auto refusal = check_attention(p, device)) return *refusal;
    if (auto refusal = check_options(p)) return *refusal;
    p.settle_layouts();
    if (auto refusal = check_tensors(p)) return *refusal;
    const auto staged = std::make_shared<const StagedAttention>(p, device);
    std::vector<Offer<Plan>> offers;
    for (const WgmmaAttentionTiling& t : WgmmaAttentionTiling::candidates(p, device)) {
      offers.push_back({.plan = {staged, t},
                        .us = t.us(*staged, device),
                        .scratch = staged->staging.ledger,
                        .variant = fmt::format("{}x{}", t.rows(), t.block_keys),
                        .needs_alignment = true});
    }
    if (offers.empty()) return decline("no tiling fits {} bytes of shared memory", device.shared_per_group);
    return offers;
  }

  SdpaWgmma(const Problem& /*p*/, const Plan& plan, impl::Device& device)
      : staged_(plan.staged),
        copier_(staged_->staging, device),
        queries_(TensorMapper::heads(staged_->problem.src, plan.tiling.rows())),
        keys_(TensorMapper::heads(staged_->problem.keys, plan.tiling.block_keys)),
        values_(TensorMapper::heads(values_in_sight(staged_->problem), plan.tiling.block_keys)),
        dst_(TensorMapper::heads(staged_->problem.dst, kWarpRows)) {
    const Problem& p = staged_->problem;
    const WgmmaAttentionTiling& t = plan.tiling;
    const KeyBand band(p);
    gpu::Source source("gpu/cuda/sdpa/sdpa_wgmma.cu");
    define_operand_type(source, p.src.type);
    source.define("HEAD_SIZE", p.head_size()).define("VALUE_SIZE", p.value_size());
    source.define("WARPGROUPS", t.warpgroups).define("BLOCK_KEYS", t.block_keys).define("NARROW_KEYS", t.narrow_keys);
    source.define("STAGES", t.stages).define("QUERY_STAGES", t.query_stages).define("OUTPUT_BOXES", t.output_boxes);
    source.define("IS_CAUSAL", band.is_causal).define("HAS_WINDOW", band.has_window);
    source.define("HAS_LOG_SUM_EXP", static_cast<bool>(p.log_sum_exp));

    const int64_t section_heads = t.section_heads(p, device.info());
    source.pass("queries", p.src.size(Attention::kToken)).pass("keys", p.keys.size(Attention::kToken));
    source.pass("reach", band.reach).pass("window", band.window);
    source.pass_divisor("heads", p.heads()).pass_divisor("group", p.group());
    source.pass("all_heads", p.sequence_count() * p.heads()).pass("tiles", t.tiles(p));
    source.pass("section_heads", section_heads).pass_divisor("section_tiles", section_heads * t.tiles_per_head(p));
    const int64_t blocks = std::min<int64_t>(t.tiles(p), device.info().compute_units);
    kernel_ = gpu::SizedKernel(device, source, "sdpa_wgmma", {blocks, 128 * (t.warpgroups + 1), t.shared_bytes(p)});
  }

  void run(const Args& given, impl::Queue& queue) const {
    const Problem& p = staged_->problem;
    copier_.around(given, queue, [&](const Args& args) {
      const Current scope(static_cast<Queue&>(queue).context());
      const std::array maps{queries_.encode(args[ANYDNN_ARG_QUERIES]), keys_.encode(args[ANYDNN_ARG_KEYS]),
                            values_.encode(args[ANYDNN_ARG_VALUES]), dst_.encode(args[ANYDNN_ARG_DST])};
      const Buffer log_sum_exp = p.log_sum_exp ? args[ANYDNN_ARG_LOG_SUM_EXP] : Buffer{};
      const auto factor = static_cast<float>(p.scale() * std::numbers::log2e);
      kernel_.launch(queue, gpu::KernelArgs(kernel_.sizes, maps, log_sum_exp, factor));
    });
  }

 private:
  std::shared_ptr<const StagedAttention> staged_;
  Staging::Copier copier_;
  TensorMapper queries_, keys_, values_, dst_;
  gpu::SizedKernel kernel_;
};

}  // namespace

Implementation sdpa_wgmma() { return describe<SdpaWgmma>("sdpa_wgmma"); }

}  // namespace anydnn::impl::cuda
