// Layer and RMS normalization, forward and backward.
#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/reduce/channel_sums.hpp"
#include "gpu/common/reduce/rows.hpp"

namespace anydnn::impl::gpu {
namespace {

class LayerNormalization {
 public:
  using Problem = LayerNormalizationProblem;
  struct Plan {
    RowTiling tiling;
    Grid grid;
    int64_t parts = 0;  // The sums for diff_scale and diff_shift have this many parts.
    Slot sums = {};
    bool has_few_rows = false;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const auto inputs =
        p.is_backward() ? std::vector<const Tensor*>{&p.src, &p.input} : std::vector<const Tensor*>{&p.src};
    if (!p.has_channel_gradients()) {
      RowTiling t = RowTiling::choose(p, p.channel_axis(), inputs, device);
      const bool has_few_rows = !p.is_backward() && t.has_few_rows(device);
      if (has_few_rows) t = t.with_more_lanes(p, device);
      return Offer<Plan>{.plan = {.tiling = t, .grid = t.grid(), .has_few_rows = has_few_rows},
                         .us = t.us(p, device),
                         .needs_alignment = p.aligned};
    }

    // As many groups as run at once take all the rows, so that the parts are few.
    constexpr int kResidentThreads = 512;  // A compute unit has registers for this many.
    RowTiling t = RowTiling::choose(p, p.channel_axis(), inputs, device, kResidentThreads);
    const int64_t in_shared = device.shared_per_group / (4 * (t.vector_width + 4));
    if (256 <= std::min<int64_t>(device.max_group_size, in_shared)) t.threads = std::max(t.threads, 256);
    Plan plan{t, t.grid()};
    const int64_t each = t.in_registers ? 1 : t.threads / t.lanes;
    // Sums that are too long for registers cannot go in blocks, so there are enough groups to keep each of them short.
    const int64_t fewest = t.in_registers ? 1 : div_up(plan.grid.groups, kLongestChain);
    const int64_t wanted = std::min(std::max(fewest, device.compute_units * int64_t{kResidentThreads / t.threads}),
                                    ChannelJoin::most_parts(p) / each);
    plan.grid.groups = std::clamp<int64_t>(wanted, 1, plan.grid.groups);
    plan.parts = plan.grid.groups * each;
    ScratchLedger ledger;
    plan.sums = ChannelJoin::book(p, plan.parts, ledger);
    return Offer<Plan>{
        .plan = plan, .us = t.us(p, device) + 2 * device.launch_us, .scratch = ledger, .needs_alignment = p.aligned};
  }

  LayerNormalization(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), plan_(plan) {
    const Tensor& channels = p.scale ? p.scale : p.shift;
    const int channel_vector_width = channels ? vector_length({&channels}, p.channel_axis(), p.aligned) : 1;
    Source source = plan.tiling.source("gpu/common/lnorm/layer_normalization.cl", p);
    source.define("CHANNEL_VEC", std::min(channel_vector_width, plan.tiling.vector_width))
        .define("CHANNEL_SUMS", plan.parts > 0);
    const int64_t rows_per_thread = div_up(plan.tiling.grid().groups, plan.grid.groups);
    source.define("LONG_SUMS", rows_per_thread > kLongestChain);
    source.define("FEW_ROWS", plan.has_few_rows);
    define_normalization(source, p);
    kernel_ = SizedKernel(device, source.pass("groups", plan.grid.groups), "layer_normalization", plan.grid);
    if (plan.parts > 0) join_.emplace(p, plan.parts, plan.sums, device);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes);
    add_normalization_args(values, p_, args, join_ ? args[plan_.sums] : Buffer{});
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
    if (join_) join_->run(args, queue);
  }

 private:
  const Problem& p_;
  Plan plan_;
  SizedKernel kernel_;
  std::optional<ChannelJoin> join_;
};

}  // namespace

Implementation layer_normalization() { return describe<LayerNormalization>("layer_normalization"); }

}  // namespace anydnn::impl::gpu
