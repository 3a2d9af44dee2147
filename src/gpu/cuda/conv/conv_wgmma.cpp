// Every pass of a convolution on Hopper's tensor cores, with the windows gathered by TMA.
#include "gpu/cuda/conv/conv_gemm.hpp"
#include "gpu/cuda/conv/conv_rewrites.hpp"
#include "gpu/cuda/gemm/hopper/hopper_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

using Pass = ConvGemm::Pass;

// The waste at the end of a group's K block is the next group's channels, which meet weights of 0. That is avoided
// wherever the shortest block allows it.
bool stays_within_groups(const GemmShape& s) { return s.groups > 1 && s.channels * size_of(s.type) % 32 == 0; }

// Returns the sizes of a K block, in bytes, that are worth scoring. Shorter blocks are slower, but waste less on the
// last channels of each tap.
std::vector<int> k_bytes_to_try(const GemmShape& s) {
  if (s.b_mn_major[0]) return {128};
  const int64_t bytes = s.channels * size_of(s.type);
  std::vector<int> all;
  for (const int k_bytes : {128, 64, 32}) {
    const bool divides = bytes % k_bytes == 0;
    if (stays_within_groups(s) ? !divides : k_bytes > 32 && k_bytes >= 2 * bytes) continue;
    all.push_back(k_bytes);
    const int many_blocks = k_bytes == 128 ? 12 : 6;  // With this many blocks, the waste of the last one is small.
    if (divides || bytes > many_blocks * k_bytes) break;
  }
  return all;
}

// Returns the windows that TMA gathers.
Window windows_of(const ConvGemm& gemm) {
  return gemm.pass == Pass::phases ? window_of_phases(gemm.layer.window) : gemm.layer.window;
}

// Returns the windows that read diff_dst, with zeros for the extra outputs that shifted taps add to each row.
Window rows_of_diff_dst(const ConvProblem& layer) {
  Window rows;
  for (int i = 0; i < 3; ++i) rows.axes.at(i) = {.in = layer.dst.size(2 + i), .out = layer.window[i].out};
  return rows;
}

std::optional<Decline> check(const ConvGemm& gemm) {
  const GemmShape& s = gemm.shape;
  const ConvProblem& layer = gemm.layer;
  if (gemm.pass == Pass::weights) {
    if (!is_half(s.type)) return decline("src is {}; for the gradient of weights it takes f16 or bf16", s.type);
    if (s.groups > 1 && (layer.group_ic() % 8 != 0 || layer.group_oc() % 8 != 0))
      return decline("a group has {} input and {} output channels; with groups it needs multiples of 8",
                     layer.group_ic(), layer.group_oc());
    if (auto refusal = check_for_im2col(rows_of_diff_dst(layer)); refusal && s.box_taps > 1) return refusal;
  } else if (s.groups > 1 && s.channels * size_of(s.type) % kVectorBytes != 0) {
    return decline("a group has {} input channels; with groups it needs a multiple of {}", s.channels,
                   kVectorBytes / size_of(s.type));
  }
  if (auto refusal = check_counts(gemm)) return refusal;
  return check_for_im2col(windows_of(gemm));
}

class ConvWgmma : public HopperKernel {
 public:
  ConvWgmma(const impl::Problem& /*problem*/, const Plan& plan, impl::Device& device)
      : HopperKernel(plan, source_of(gemm_of(plan)), gemm_of(plan).entry("wgmma").c_str(), factors_of(plan), device) {}

  template <class Concrete>
  static Answer<Plan> plan(Concrete& p, const PlanContext& device) {
    std::optional<Decline> refusal = check_for_tensor_cores(p, device, true);
    if (refusal) return *refusal;
    std::vector<Offer<Plan>> offers;
    for (const std::shared_ptr<ConvGemm>& gemm : lower(p, true, device)) {
      const std::optional<Decline> own = check(*gemm);
      if (!refusal) refusal = own;
      if (own) continue;
      if (gemm->pass != Pass::weights && gemm->shape.groups > 1 && !stays_within_groups(gemm->shape))
        gemm->suffix += ":overlapping";
      const std::vector<int> k_bytes_choices = k_bytes_to_try(gemm->shape);
      offer(gemm, k_bytes_choices, device, offers);
      const auto shifted = std::make_shared<ConvGemm>(*gemm);
      if (shift_taps(*shifted) && !check(*shifted)) offer(shifted, k_bytes_choices, device, offers);
    }
    if (offers.empty()) return refusal.value_or(decline("no tiling fits"));
    return offers;
  }

 private:
  static const ConvGemm& gemm_of(const Plan& plan) { return static_cast<const ConvGemm&>(*plan.gemm); }

  static gpu::Source source_of(const ConvGemm& gemm) {
    gpu::Source source = gemm.source("wgmma");
    const Window windows = windows_of(gemm);
    source.define("SPATIAL", spatial_rank(windows));
    if (gemm.pass == Pass::weights) source.define("DIFF_DST_SPATIAL", spatial_rank(rows_of_diff_dst(gemm.layer)));
    for (int i = 0; i < 3 && gemm.pass == Pass::phases; ++i)
      source.define(fmt::format("REACH_{}", "DHW"[i]), windows[i].pad);
    return source;
  }

  static std::vector<Factor> factors_of(const Plan& plan) {
    const ConvGemm& gemm = gemm_of(plan);
    const ConvProblem& p = gemm.layer;
    const int block_k = plan.block_k();
    if (gemm.shape.box_taps > 1) {
      return {{ANYDNN_ARG_DIFF_DST, TensorMapper::windows(p.dst, rows_of_diff_dst(p), plan.a_box(), block_k)},
              {ANYDNN_ARG_SRC, TensorMapper::windows(p.src, p.window, 64, plan.shared_box_k())}};
    }
    if (gemm.pass == Pass::weights) {
      return {{ANYDNN_ARG_DIFF_DST,
               TensorMapper::boxes(p.dst.type, {{{p.group_oc(), 1, plan.a_box()},
                                                 {p.groups(), p.group_oc(), 1},
                                                 {p.pixels(), *joint_stride(p.dst, {0, 2, 3, 4}), block_k}}})},
              {ANYDNN_ARG_SRC, TensorMapper::windows(p.src, p.window, plan.b_box(), block_k)}};
    }
    const bool is_mn_major = gemm.shape.b_mn_major[0];
    const int inner = gemm.pass == Pass::forward || is_mn_major ? 2 : 1;
    const Tensor& w = p.weights;
    return {{ANYDNN_ARG_SRC, TensorMapper::windows(p.src, windows_of(gemm), block_k, plan.a_box())},
            {ANYDNN_ARG_WEIGHTS,
             TensorMapper::boxes(w.type, {{{w.size(inner), 1, is_mn_major ? plan.b_box() : block_k},
                                           {p.window.taps() * gemm.shape.shifts, *joint_stride(w, {3, 4, 5}), 1},
                                           {p.groups() * w.size(3 - inner), *joint_stride(w, {0, 3 - inner}),
                                            is_mn_major ? block_k : plan.b_box()}}})}};
  }
};

template <class Concrete>
struct For : ConvWgmma {
  using Problem = Concrete;
  using ConvWgmma::ConvWgmma;
};

}  // namespace

Implementation conv_wgmma() { return describe<For<ConvProblem>>("wgmma"); }
Implementation conv_phases_wgmma() { return describe<For<ConvBackwardDataProblem>>("wgmma_phases"); }
Implementation conv_weights_wgmma() { return describe<For<ConvBackwardWeightsProblem>>("wgmma"); }

}  // namespace anydnn::impl::cuda
