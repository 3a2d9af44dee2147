// Forward convolution on Hopper: an implicit GEMM with the copy engine and wgmma.
#include <cmath>

#include "gpu/common/conv_source.hpp"
#include "gpu/common/conv_staging.hpp"
#include "gpu/common/epilogue.hpp"
#include "gpu/cuda/hopper_gemm.hpp"
#include "gpu/cuda/queue.hpp"
#include "gpu/cuda/stem.hpp"
#include "gpu/cuda/tensor_core.hpp"
#include "gpu/cuda/tensor_map.hpp"

namespace anydnn::impl::cuda {
namespace {

using gpu::ConvStaging;

std::optional<int64_t> pixel_stride(const Tensor& image) { return joint_stride(image, {0, 2, 3, 4}); }
std::optional<int64_t> tap_stride(const Tensor& weights) { return joint_stride(weights, {3, 4, 5}); }
std::optional<int64_t> filter_stride(const Tensor& weights) { return joint_stride(weights, {0, 1}); }

// Whether the copy engine can move a tensor of dst's sizes as rows of pixels.
bool is_matrix(const Tensor& image, const ConvProblem& p) {
  return suits_copy_engine(image, 1) && pixel_stride(image) && p.group_oc() * size_of(image.type) % kVectorBytes == 0;
}

TensorMapper map_matrix(const Tensor& image, const ConvProblem& p, const HopperGemm& gemm) {
  const auto piece = static_cast<int>(gemm.piece_row_bytes() / size_of(image.type));
  return TensorMapper::boxes(
      image.type, {{{p.group_oc(), 1, piece}, {p.groups(), p.group_oc(), 1}, {p.pixels(), *pixel_stride(image), 16}}});
}

// An operand that the kernel can load as it stores dst, such as a residual.
const Operand* find_tile_operand(const ConvProblem& p) {
  const std::vector<Operand> others = channel_operands(p.epilogue);
  for (const Operand* operand : p.epilogue.operands()) {
    const bool is_free = std::find(others.begin(), others.end(), *operand) == others.end();
    if (is_free && operand->is_streamed(p.dst) && operand->tensor.type == p.dst.type && is_matrix(operand->tensor, p))
      return operand;
  }
  return nullptr;
}

// Shorter blocks of depth are slower, but waste less on the last channels of each tap. With groups none may be wasted,
// because those channels are the next group's. 0 if no size will do.
int choose_k_bytes(const ConvProblem& p) {
  const int64_t bytes = p.group_ic() * size_of(p.src.type);
  int best = 0;
  double least = HUGE_VAL;
  for (const auto& [k_bytes, slowness] : {std::pair(128, 1.), std::pair(64, 1.2), std::pair(32, 1.8)}) {
    const double cost = static_cast<double>(round_up(bytes, k_bytes)) * slowness;
    if (cost >= least || (p.groups() > 1 && bytes % k_bytes != 0)) continue;
    best = k_bytes;
    least = cost;
  }
  return best;
}

GemmShape gemm_shape(const ConvProblem& p) {
  GemmShape s{};
  s.rows = p.pixels();
  s.columns = p.group_oc();
  s.groups = p.groups();
  s.k_bytes = choose_k_bytes(p);
  s.k_blocks = p.window.taps() * div_up(p.group_ic() * size_of(p.src.type), s.k_bytes);
  s.type = p.src.type;
  s.dst_type = p.dst.type;
  s.can_stage = !is_integer(p.dst.type) && is_matrix(p.dst, p);
  s.has_tile_operand = s.can_stage && find_tile_operand(p) != nullptr;

  auto src_bytes = static_cast<double>(p.src.elements() * size_of(p.src.type));
  s.written_bytes = static_cast<double>(p.dst.elements() * size_of(p.dst.type));
  s.read_bytes = p.argument_bytes() - s.written_bytes - src_bytes;
  src_bytes = std::min(src_bytes, static_cast<double>(p.src.span_bytes()));  // the stem's pixels overlap
  for (const WindowAxis& a : p.window.axes)
    src_bytes *= std::min(1., static_cast<double>(a.taps) / static_cast<double>(a.stride));
  s.read_bytes += src_bytes;
  return s;
}

class ConvWgmma {
 public:
  using Problem = ConvProblem;
  struct Plan {
    HopperGemm gemm;
    std::shared_ptr<const ConvStaging> staging;
    std::shared_ptr<const Stem> stem;  // null unless the channels are packed first
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (device.arch != 90) return decline("the card is sm_{}; it needs sm_90", device.arch);
    if (const auto refusal = check_for_tensor_cores(p)) return *refusal;
    if (!p.aligned) return decline("the copy engine needs pointers that are multiples of 16 bytes");
    if (choose_k_bytes(p) == 0) {
      return decline("a group has {} input channels; with groups it needs a multiple of {}", p.group_ic(),
                     32 / size_of(p.src.type));
    }
    p.settle_layouts();
    if (!Stem::applies_to(p)) return offer_tilings(p, nullptr, device);
    const auto stem = std::make_shared<const Stem>(p, device);
    return offer_tilings(stem->packed(), stem, device);
  }

  ConvWgmma(const Problem& problem, const Plan& plan, impl::Device& device)
      : plan_(plan),
        p_(plan.staging->inner()),
        copier_(*plan.staging, device),
        src_map_(TensorMapper::windows(p_.src, p_.window, block_channels(), plan.gemm.tiling.m).for_multiplying()),
        weights_map_(map_weights()) {
    gpu::EpilogueForm form{1, p_.group_oc() % 2 == 0 && gpu::has_vectors(p_.dst, 1, 2) ? 2 : 1, true,
                           channel_operands(p_.epilogue)};
    gpu::Source source = gpu::conv_source("gpu/cuda/kernels/conv_wgmma.cu", p_);
    source.define("SPATIAL", spatial_rank(p_.window))
        .define("DST_RUN", form.run)
        .define("CHANNEL_OPERANDS", std::ssize(form.held));
    plan.gemm.define_constants(source);
    if (plan.gemm.pieces > 0) dst_map_ = map_matrix(p_.dst, p_, plan.gemm);
    if (plan.gemm.holds_tile_operand()) {
      const Operand& operand = form.held.emplace_back(*find_tile_operand(p_));
      operand_map_ = map_matrix(operand.tensor, p_, plan.gemm);
      operand_arg_ = operand.arg;
    }
    // A last ReLU has no arguments, and the conversion to 16 bits can do it.
    Epilogue steps = p_.epilogue;
    const bool relu_in_pack =
        plan.gemm.pieces > 0 && size_of(p_.dst.type) == 2 && !steps.steps.empty() && steps.steps.back().is_plain_relu();
    if (relu_in_pack) steps.steps.pop_back();
    source.define("RELU_IN_PACK", relu_in_pack ? 1 : 0);
    gpu::emit_epilogue(source, steps, p_.dst, form);
    kernel_ = gpu::build(device, source, "conv_wgmma");
    if (plan.stem) pack_ = plan.stem->build(problem, device);
  }

  void run(const Args& args, impl::Queue& queue) const {
    const ConvStaging::Buffers given =
        pack_ ? plan_.stem->pack(*pack_, args, queue)
              : ConvStaging::Buffers{args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST]};
    copier_.around(given, args, queue, [&](const ConvStaging::Buffers& buffers) {
      const Current scope(static_cast<Queue&>(queue).context());
      gpu::KernelArgs values(src_map_.encode(buffers.src), weights_map_.encode(buffers.weights),
                             dst_map_ ? dst_map_->encode(buffers.dst) : CUtensorMap{},
                             operand_map_ ? operand_map_->encode(args[operand_arg_]) : CUtensorMap{}, buffers.dst,
                             static_cast<uint32_t>(p_.pixels()), plan_.gemm.dst_passes_cache);
      gpu::add_epilogue_args(values, p_.epilogue, args);
      kernel_->launch(queue, plan_.gemm.grid, values);
    });
  }

 private:
  static Answer<Plan> offer_tilings(const ConvProblem& p, const std::shared_ptr<const Stem>& stem,
                                    const DeviceInfo& device) {
    if (const auto refusal = check_for_im2col(p.window)) return *refusal;
    const bool weights_suit = suits_copy_engine(p.weights, 2) && tap_stride(p.weights) && filter_stride(p.weights);
    const ConvStaging::Needs needs{!suits_copy_engine(p.src, 1), !weights_suit, !gpu::has_channels_inside(p.dst, 1),
                                   kVectorBytes};
    const auto staging = std::make_shared<const ConvStaging>(p, device, needs, stem ? stem->ledger() : ScratchLedger());
    std::vector<Offer<Plan>> offers;
    for (const HopperGemm& gemm : plan_hopper_gemms(gemm_shape(staging->inner()), device)) {
      const double us = (stem ? stem->us() : 0) + staging->us() + estimate_us(gemm, device);
      offers.push_back({{gemm, staging, stem}, us, staging->ledger(), gemm.name() + (stem ? ":stem" : ""), true});
    }
    return offers;
  }

  int block_channels() const { return static_cast<int>(plan_.gemm.shape.k_bytes / size_of(p_.src.type)); }

  TensorMapper map_weights() const {
    const Tensor& w = p_.weights;
    return TensorMapper::boxes(w.type, {{{p_.group_ic(), 1, block_channels()},
                                         {p_.window.taps(), *tap_stride(w), 1},
                                         {p_.dst.size(1), *filter_stride(w), plan_.gemm.tiling.n}}})
        .for_multiplying();
  }

  Plan plan_;
  const ConvProblem& p_;  // as the kernel sees it
  ConvStaging::Copier copier_;
  TensorMapper src_map_;
  TensorMapper weights_map_;
  std::optional<TensorMapper> dst_map_;
  std::optional<TensorMapper> operand_map_;
  int operand_arg_ = 0;
  gpu::KernelPtr kernel_;
  gpu::KernelPtr pack_;
};

}  // namespace

Implementation conv_wgmma() { return describe<ConvWgmma>("wgmma"); }

}  // namespace anydnn::impl::cuda
