#include "common/core/implementation.hpp"
#include "common/problems/normalization.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/reduce/channel_sums.hpp"
#include "gpu/common/reduce/folding.hpp"

namespace anydnn::impl::gpu {
namespace {

class GroupNormalization {
 public:
  using Problem = GroupNormalizationProblem;
  struct Plan {
    FoldTiling tiling;
    int64_t pieces = 1;  // The last kernel cuts each split into this many.
    Slot parts = {}, coefficients = {};
  };

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    given.settle_layouts();
    const Problem p = with_flat_images(given);
    Tensor planes = p.dst;
    for (int d = 2; d < planes.rank(); ++d) planes.axes[d] = {};
    std::vector<const Tensor*> tensors{&p.src, &p.dst};
    if (p.input) tensors.push_back(&p.input);
    // Only channels can share a thread's vector of results.
    Plan plan{{tensors, planes, p.aligned && innermost_axis(p.src) != 0, device}};
    // Merging the sums of a whole group would take as long as reading a small plane, so a warp takes each of those.
    constexpr int64_t kSmallPlaneVectors = 2048;
    if (FoldTiling& t = plan.tiling;
        t.folds_vectors && t.lanes > kWarpLanes && length_of(t.folded) <= kSmallPlaneVectors)
      t.places *= std::exchange(t.lanes, kWarpLanes) / kWarpLanes;
    plan.tiling.splits = plan.tiling.good_splits(device, kLongestChain / (plan.tiling.vector_width / plan.tiling.own()),
                                                 kResidentGroups);
    plan.pieces = plan.tiling.pieces_of_split(device);

    constexpr int64_t kPartialFloats = 3;
    constexpr int64_t kCoefficientFloats = 4;
    ScratchLedger ledger;
    plan.parts = ledger.book<float>(kPartialFloats * planes.elements() * plan.tiling.splits);
    plan.coefficients = ledger.book<float>(kCoefficientFloats * coefficient_pitch(p));
    const double summed = sums_planes(p) ? static_cast<double>(p.src.span_bytes() + p.input.span_bytes()) : 0;
    return Offer<Plan>{.plan = plan,
                       .us = 2 * device.launch_us + roofline_us(device, 0, 1.1 * (p.argument_bytes() + summed)),
                       .scratch = ledger,
                       .needs_alignment = p.aligned};
  }

  GroupNormalization(const Problem& given, const Plan& plan, impl::Device& device)
      : p_(with_flat_images(given)), plan_(plan) {
    const Grid pass = plan.tiling.grid();
    Grid summing = pass;
    summing.spread_up_to = kResidentGroups;
    if (sums_planes(p_)) kernels_.emplace_back(device, source_of(kSumPlanes), "sum_planes", summing);
    kernels_.emplace_back(device, source_of(kJoinGroups), "join_groups",
                          Grid{p_.dst.size(0) * p_.groups, tiling_of(kJoinGroups).lanes});
    if (p_.has_channel_gradients())
      kernels_.emplace_back(device, source_of(kSumGradients), "sum_gradients", Grid{p_.dst.size(1), pass.threads});
    Source source = source_of(kApply);
    // A light kernel has registers for four groups in a compute unit. 0 leaves the number to the compiler.
    const bool is_light = !p_.is_backward() && p_.epilogue.operands().empty() && plan.tiling.own() <= 8;
    source.define("APPLYING_GROUPS", is_light ? 4 : 0);
    define_tensor(source, "dst", p_.dst);
    emit_epilogue(source, p_.epilogue, p_.dst, {plan.tiling.axis, plan.tiling.vector_width, p_.aligned});
    kernels_.emplace_back(device, source, "apply", tiling_of(kApply).grid());
  }

  void run(const Args& args, Queue& queue) const {
    const auto given = [&](const Tensor& tensor, int id) { return tensor ? args[id] : Buffer{}; };
    for (const SizedKernel& kernel : kernels_) {
      KernelArgs values(kernel.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST], given(p_.input, kArgSaved),
                        given(p_.mean, ANYDNN_ARG_MEAN), given(p_.variance, ANYDNN_ARG_VARIANCE),
                        given(p_.scale, ANYDNN_ARG_SCALE), given(p_.shift, ANYDNN_ARG_SHIFT),
                        given(p_.diff_scale, ANYDNN_ARG_DIFF_SCALE), given(p_.diff_shift, ANYDNN_ARG_DIFF_SHIFT),
                        args[plan_.parts], args[plan_.coefficients], p_.epsilon,
                        static_cast<float>(p_.group_channels() * p_.pixels()));
      if (&kernel == &kernels_.back()) add_epilogue_args(values, p_.epilogue, args);
      kernel.launch(queue, values);
    }
  }

 private:
  enum KernelStep { kSumPlanes, kJoinGroups, kSumGradients, kApply };

  static constexpr int kWarpLanes = 32;
  static constexpr int kResidentGroups = 3;  // This many groups of sum_planes keep a compute unit's loads going.

  static bool is_pass(KernelStep step) { return step == kSumPlanes || step == kApply; }
  static int64_t coefficient_pitch(const Problem& p) { return round_up(p.dst.size(0) * p.dst.size(1), kVectorBytes); }
  static bool sums_planes(const Problem& p) { return !p.has_global_stats || p.has_channel_gradients(); }

  FoldTiling tiling_of(KernelStep step) const {
    FoldTiling tiling = plan_.tiling;
    if (step == kApply) tiling.splits *= plan_.pieces;
    if (is_pass(step)) return tiling;
    // The other kernels know no layout, so every problem shares them.
    tiling.lanes *= std::exchange(tiling.places, 1);
    tiling.axis = 0;
    tiling.vector_width = 1;
    tiling.folds_vectors = false;
    tiling.kept = tiling.folded = {{0, 1, 0}};
    constexpr int64_t kFewParts = 256;  // One warp loads this many at once.
    if (step == kJoinGroups && p_.group_channels() * tiling.splits <= kFewParts)
      tiling.lanes = std::min(tiling.lanes, kWarpLanes);
    return tiling;
  }

  Source source_of(KernelStep step) const {
    const bool passes_over_tensors = is_pass(step);
    Source source = tiling_of(step).source("gpu/common/gnorm/group_normalization.cl", p_);
    source.define("SUM_PLANES", kSumPlanes)
        .define("JOIN_GROUPS", kJoinGroups)
        .define("SUM_GRADIENTS", kSumGradients)
        .define("STEP", step);
    source.define("BACKWARD", p_.is_backward()).define("GLOBAL_STATS", p_.has_global_stats);
    for (const auto& [name, tensor] : {std::pair("HAS_STATISTICS", &p_.mean),
                                       {"HAS_SCALE", &p_.scale},
                                       {"HAS_SHIFT", &p_.shift},
                                       {"HAS_DIFF_SCALE", &p_.diff_scale},
                                       {"HAS_DIFF_SHIFT", &p_.diff_shift}}) {
      if (!passes_over_tensors) source.define(name, static_cast<bool>(*tensor));
    }
    source.pass("coefficient_pitch", coefficient_pitch(p_));
    source.pass("images", p_.dst.size(0))
        .pass("channels", p_.dst.size(1))
        .pass_divisor("group_channels", p_.group_channels());
    if (!passes_over_tensors) return source;
    define_tensor(source, "src", p_.src);
    if (p_.input) define_tensor(source, "input", p_.input);
    define_padding(source, p_.dst);
    return source;
  }

  Problem p_;
  Plan plan_;
  std::vector<SizedKernel> kernels_;
};

}  // namespace

Implementation group_normalization() { return describe<GroupNormalization>("group_normalization"); }

}  // namespace anydnn::impl::gpu
