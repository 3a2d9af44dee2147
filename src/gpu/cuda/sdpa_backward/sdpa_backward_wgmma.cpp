// Backward attention in f16 and bf16 with TMA and wgmma, for sm_90.
#include "gpu/cuda/gemm/tensor_map.hpp"
#include "gpu/cuda/runtime/queue.hpp"
#include "gpu/cuda/sdpa_backward/wgmma_tiling.hpp"

namespace anydnn::impl::cuda {
namespace backward_attention {
namespace {

constexpr int kWarpRows = 16;
constexpr int kWarpgroupThreads = 128;

// wgmma_layout.cuh has the same struct.
struct TensorMaps {
  std::array<CUtensorMap, 2> a, b, gradient;
  CUtensorMap statistics;
};

std::optional<Decline> check_for_hopper(const SdpaBackwardProblem& p, const DeviceInfo& device) {
  if (device.arch != 90) return decline("the card is sm_{}; it needs sm_90", device.arch);
  if (auto refusal = check_problem(p, device)) return refusal;
  const SdpaOptions& options = p.options;
  if (options.query_lengths || options.key_lengths)
    return decline("the options have lengths, and TMA would read the tokens past them");
  if (options.mask)
    return decline("the options have the mask {}; it takes only causal masks and windows", options.mask);
  if (options.soft_cap != 0) return decline("the soft cap is {}; it takes none", options.soft_cap);
  // It hides a score by making its product -infinity.
  constexpr float kLeastScale = 1e-30F;
  if (p.scale() < kLeastScale) return decline("the scale is {}; it must be at least {}", p.scale(), kLeastScale);
  for (const Tensor* tensor : {&p.src, &p.keys, &p.values, &p.diff_result, &p.dst, &p.diff_keys, &p.diff_values}) {
    if (!suits_tma(*tensor, Attention::kChannel)) return decline("{} has a stride that TMA does not take", *tensor);
  }
  return std::nullopt;
}

gpu::SizedKernel build_pass(const SdpaBackwardProblem& p, const WgmmaTiling& t, Device& device) {
  const WgmmaTiling::Schedule schedule = t.schedule(p, device.info());
  gpu::Source source = t.source("gpu/cuda/sdpa_backward/sdpa_backward_wgmma.cu", p, schedule.section_heads);
  const Pipeline& pipeline = t.pipeline;
  source.define("A_STAGES", pipeline.a_stages).define("B_STAGES", t.b_stages);
  source.define("STAGING_BUFFERS", pipeline.staging_buffers).define("SHARED_BYTES", t.shared_bytes());
  source.define("A_IN_REGISTERS", pipeline.a_in_registers).define("SCORES_FIRST", pipeline.scores_first);
  source.define("EXPONENTIALS_FIRST", pipeline.exponentials_first).define("FETCHES_EARLY", pipeline.fetches_early);

  // Seen from a key, the window is mirrored.
  const sequences::Band band = p.band();
  const int64_t shift = band.is_from_bottom_right * (p.keys.size(Attention::kToken) - p.src.size(Attention::kToken));
  source.define("HAS_LOWER_EDGE", (t.rows_are_keys ? p.options.right : p.options.left) >= 0);
  source.define("HAS_UPPER_EDGE", (t.rows_are_keys ? p.options.left : p.options.right) >= 0);
  source.pass("lower_edge", t.rows_are_keys ? -shift - band.right : shift - band.left);
  source.pass("upper_edge", 1 + (t.rows_are_keys ? band.left - shift : shift + band.right));
  const gpu::Grid grid{
      .groups = schedule.blocks, .threads = kWarpgroupThreads * (t.consumers() + 1), .shared_bytes = t.shared_bytes()};
  return {device, source, "sdpa_backward_wgmma", grid};
}

// A box has both statistics of a block's queries, without a swizzle.
CUtensorMap map_statistics(const SdpaBackwardProblem& p, int columns, Buffer buffer) {
  const auto line_bytes = static_cast<cuuint64_t>(statistics_pitch(p)) * sizeof(float);
  const std::array sizes{static_cast<cuuint64_t>(p.src.size(Attention::kToken)), cuuint64_t{2},
                         static_cast<cuuint64_t>(p.heads()), static_cast<cuuint64_t>(p.sequence_count())};
  const std::array<cuuint64_t, 3> strides{line_bytes, line_bytes * sizes[1], line_bytes * sizes[1] * sizes[2]};
  const std::array<cuuint32_t, 4> box{static_cast<cuuint32_t>(columns), 2, 1, 1};
  const std::array<cuuint32_t, 4> steps{1, 1, 1, 1};
  CUtensorMap map;
  ANYDNN_CUDA(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, buffer.as(), sizes.data(),
              strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
              CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  repair_if_small(map, strides[2] * sizes[3]);
  return map;
}

class SdpaBackwardWgmma {
 public:
  using Problem = SdpaBackwardProblem;
  using Plan = Passes<WgmmaTiling>;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (const auto refusal = check_for_hopper(p, device)) return *refusal;
    return offer_passes<WgmmaTiling>(p, device);
  }

  SdpaBackwardWgmma(const Problem& p, const Plan& plan, Device& device) : p_(p), plan_(plan) {
    for (const WgmmaTiling& t : plan.tilings)
      kernels_.emplace_back(p, t, plan.scratch, build_pass(p, t, device), device);
  }

  void run(const Args& args, impl::Queue& queue) const {
    const Current scope(static_cast<Queue&>(queue).context());
    for (size_t i = 0; i < kernels_.size(); ++i) kernels_[i].run(args, queue, maps_of(plan_.tilings[i], args));
  }

 private:
  TensorMaps maps_of(const WgmmaTiling& t, const Args& args) const {
    const auto map = [&](const BoundTensor& bound, int tokens) {
      return TensorMapper::heads(*bound.tensor, tokens).encode(args[bound.id]);
    };
    TensorMaps maps{};
    for (const int operand : {FOR_S, FOR_DP}) {
      if (operand < t.a_operands()) maps.a.at(operand) = map(t.a(p_).at(operand), t.rows);
      maps.b.at(operand) = map(t.b(p_).at(operand), t.columns);
      if (t.makes(operand)) maps.gradient.at(operand) = map(t.gradients(p_).at(operand), kWarpRows);
    }
    if (t.rows_are_keys) maps.statistics = map_statistics(p_, t.columns, args[plan_.scratch.statistics]);
    return maps;
  }

  const Problem& p_;
  Plan plan_;
  std::vector<PassKernel> kernels_;
};

}  // namespace
}  // namespace backward_attention

Implementation sdpa_backward_wgmma() { return describe<backward_attention::SdpaBackwardWgmma>("sdpa_backward_wgmma"); }

}  // namespace anydnn::impl::cuda
