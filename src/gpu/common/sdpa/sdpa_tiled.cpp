// Attention in f32, for every GPU, type and head size.
#include "common/core/implementation.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/sdpa/forward_launch.hpp"

namespace anydnn::impl::gpu {
namespace {

class SdpaTiled {
 public:
  using Problem = SdpaProblem;
  struct Plan {
    AttentionTiling tiling;
    KeySplit split = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const int64_t multiply_adds = p.head_size() + p.value_size();
    // The kernel does not load ahead, so the time of its loads adds to that of its arithmetic.
    const double memory_us = least_bytes(p) / device.bandwidth;
    std::vector<Offer<Plan>> offers;
    for (const AttentionTiling& t : AttentionTiling::candidates(device, p.value_size())) {
      const int64_t groups = p.query_tiles(p.group(), t.rows()) * p.key_heads();
      offers.push_back(
          {.plan = {t}, .us = t.us(device, groups, p.usual_keys(), multiply_adds) + memory_us, .variant = t.name()});

      constexpr int64_t kGroupsPerUnit = 4;
      const int64_t splits = std::min({kGroupsPerUnit * device.compute_units / groups, KeySplit::kMostParts,
                                       div_up(static_cast<int64_t>(p.usual_keys()), t.columns())});
      if (splits < 2) continue;
      ScratchLedger ledger;
      const KeySplit split(p, splits, ledger);
      const double us = t.us(device, groups * splits, p.usual_keys() / static_cast<double>(splits), multiply_adds) +
                        roofline_us(device, 0, 2 * split.bytes) + memory_us;
      offers.push_back({.plan = {t, split}, .us = us, .scratch = ledger, .variant = t.name() + split.suffix()});
    }
    return offers;
  }

  SdpaTiled(const Problem& p, const Plan& plan, impl::Device& device)
      : launch_(p, plan.split,
                {.source = plan.tiling.source("gpu/common/sdpa/sdpa_tiled.cl", p),
                 .entry = "sdpa_tiled",
                 .tile_rows = plan.tiling.rows(),
                 .threads = plan.tiling.threads()},
                device) {}

  void run(const Args& args, Queue& queue) const { launch_.run(args, queue); }

 private:
  ForwardLaunch launch_;
};

class SdpaBackwardTiled {
 public:
  using Problem = SdpaBackwardProblem;
  struct Plan {
    AttentionTiling tiling;
    Slot delta;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (!is_real(p.result.type)) return decline("dst is {}, and it takes only floating-point types", p.result.type);
    ScratchLedger ledger;
    const Slot delta = ledger.book<float>(std::max<int64_t>(p.log_sum_exp.elements(), 1));
    const int64_t channels = p.head_size() + p.value_size();
    const double keys = static_cast<double>(std::max<int64_t>(p.key_side().capacity, 1));
    const double rows_per_key = static_cast<double>(p.query_side().capacity * p.group()) * p.usual_keys() / keys;
    std::vector<Offer<Plan>> offers;
    for (const AttentionTiling& t : AttentionTiling::candidates(device, channels)) {
      const double us =
          t.us(device, p.query_tiles(p.group(), t.rows()) * p.key_heads(), p.usual_keys(), channels + p.head_size()) +
          t.us(device, key_tiles(p, t) * p.key_heads(), rows_per_key, 2 * channels);
      offers.push_back({.plan = {t, delta}, .us = us, .scratch = ledger, .variant = t.name()});
    }
    return offers;
  }

  SdpaBackwardTiled(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), delta_(plan.delta) {
    const AttentionTiling& t = plan.tiling;
    Source queries = t.source("gpu/common/sdpa/sdpa_backward_tiled.cl", p);
    define_factor(queries, "diff_result", p.diff_result, p.diff_result);
    Source keys = queries;

    const int64_t tiles = p.query_tiles(p.group(), t.rows());
    define_tensor(queries.pass("tiles", tiles), "result", p.result);
    define_tensor(queries, "diff_queries", p.dst);
    diff_queries_ = SizedKernel(device, queries, "diff_queries", {tiles * p.key_heads(), t.threads()});

    define_factor(keys, "diff_keys", p.diff_keys, p.diff_keys);
    define_factor(keys, "diff_values", p.diff_values, p.diff_values);
    diff_keys_ = SizedKernel(device, keys, "diff_keys_and_values", {key_tiles(p, t) * p.key_heads(), t.threads()});
  }

  void run(const Args& args, Queue& queue) const {
    const auto launch = [&](const SizedKernel& kernel, int first_id, int second_id) {
      KernelArgs values(kernel.sizes);
      add_attention_args(values, p_, args);
      for (const Buffer buffer :
           {args[ANYDNN_ARG_DIFF_DST], args[ANYDNN_ARG_LOG_SUM_EXP], args[delta_], args[first_id], args[second_id]})
        values.add(buffer);
      kernel.launch(queue, values);
    };
    launch(diff_queries_, kArgSaved, ANYDNN_ARG_DST);
    launch(diff_keys_, ANYDNN_ARG_DIFF_KEYS, ANYDNN_ARG_DIFF_VALUES);
  }

 private:
  static int64_t key_tiles(const Problem& p, const AttentionTiling& t) {
    return p.sequence_count() * div_up(p.key_side().capacity, t.rows());
  }

  const Problem& p_;
  Slot delta_;
  SizedKernel diff_queries_, diff_keys_;
};

}  // namespace

Implementation sdpa_tiled() { return describe<SdpaTiled>("sdpa_tiled"); }
Implementation sdpa_backward_tiled() { return describe<SdpaBackwardTiled>("sdpa_backward_tiled"); }

}  // namespace anydnn::impl::gpu
