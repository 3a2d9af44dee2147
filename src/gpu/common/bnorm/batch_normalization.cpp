// Batch, layer and RMS normalization, forward and backward.
#include <optional>

#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/implementations.hpp"
#include "gpu/common/reduce/channel_sums.hpp"
#include "gpu/common/reduce/rows.hpp"

namespace anydnn::impl::gpu {
namespace {

bool has_channel_gradients(const NormalizationProblem& p) { return p.diff_scale || p.diff_shift; }

// Defines bool is_in_NAME(Position), for positions within the padding of `whole`.
void define_extent(Source& source, const char* name, const Tensor& tensor, const Tensor& whole) {
  std::string test = "true";
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.axes[d].padded < whole.axes[d].padded)
      test += fmt::format(" && at.d[{}] < {}", d, tensor.axes[d].padded);
  }
  source.generate(fmt::format("FUNC bool is_in_{}(Position at) {{ return {}; }}\n", name, test));
}

class BatchNormalization {
 public:
  using Problem = NormalizationProblem;
  struct Plan {
    ChannelPass pass;
    std::optional<ChannelSums::Plan> sums = {};  // NOLINT(*-redundant-member-init)
  };

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (!given.is_batch()) return decline("it is a layer normalization");
    given.settle_layouts();
    const Problem p = with_flat_images(given);
    const Tensor whole = extent(p);
    if (const std::string obstacle = obstacle_to_mapping(whole.axes[1].padded); !obstacle.empty())
      return Decline{obstacle};
    Plan plan{ChannelPass(p, whole, 128, device)};
    plan.pass.map.height = div_up(length_of(plan.pass.walk), plan.pass.map.places * plan.pass.at_once);
    ScratchLedger ledger;
    if (!p.has_global_stats || has_channel_gradients(p)) plan.sums.emplace(p, device, ledger);
    const double us = roofline_us(device, 0, 1.1 * given.argument_bytes()) + (plan.sums ? plan.sums->us : 0);
    return Offer<Plan>{plan, us, ledger, {}, p.aligned};
  }

  BatchNormalization(const Problem& given, const Plan& plan, impl::Device& device)
      : p_(with_flat_images(given)), plan_(plan) {
    if (plan.sums) sums_.emplace(p_, *plan.sums, device);
    const Tensor whole = extent(p_);
    Source source = plan.pass.source("gpu/common/bnorm/batch_normalization.cl", p_);
    source.define("PADDED_CHANNELS", whole.axes[1].padded);
    define_tensor(source, "dst", p_.dst);
    define_padding(source, whole);
    define_extent(source, "dst", p_.dst, whole);
    define_extent(source, "workspace", p_.workspace, whole);
    emit_epilogue(source, p_.epilogue, p_.dst, {plan.pass.axis, plan.pass.run, p_.aligned});
    kernel_ = build(device, source, "batch_normalization");
  }

  void run(const Args& args, Queue& queue) const {
    if (sums_) sums_->run(args, queue);
    KernelArgs values;
    add_normalization_args(values, p_, args, sums_ ? args[plan_.sums->sums] : Buffer{}, length_of(plan_.pass.walk));
    values.add(plan_.pass.map.height);
    values.add(static_cast<float>(p_.dst.elements()) / static_cast<float>(p_.dst.size(1)));
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_of(plan_.pass.map), values);
  }

 private:
  // dst, with the padding of all that is written.
  static Tensor extent(const Problem& p) {
    Tensor whole = p.dst;
    for (int d = 0; d < p.workspace.rank() && !p.is_backward(); ++d) {
      whole.axes[d].padded = std::max(whole.axes[d].padded, p.workspace.axes[d].padded);
    }
    return whole;
  }

  Problem p_;
  Plan plan_;
  std::optional<ChannelSums> sums_;
  KernelPtr kernel_;
};

class LayerNormalization {
 public:
  using Problem = NormalizationProblem;
  struct Plan {
    RowTiling tiling;
    Grid grid;
    int64_t parts = 0;  // of the sums for diff_scale and diff_shift
    Slot sums = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.is_batch()) return decline("it is a batch normalization");
    p.settle_layouts();
    const auto inputs =
        p.is_backward() ? std::vector<const Tensor*>{&p.src, &p.input} : std::vector<const Tensor*>{&p.src};
    if (!has_channel_gradients(p)) {
      const RowTiling t = RowTiling::choose(p, p.channel_axis(), inputs, device);
      return Offer<Plan>{{t, t.grid()}, t.us(p, device), {}, {}, p.aligned};
    }

    // As many groups as run at once take all the rows, so that the parts are few.
    constexpr int kResidentThreads = 512;  // for which a unit has registers
    RowTiling t = RowTiling::choose(p, p.channel_axis(), inputs, device, kResidentThreads);
    const int64_t in_shared = device.shared_per_group / (4 * (t.run + 4));
    if (256 <= std::min<int64_t>(device.max_group_size, in_shared)) t.threads = std::max(t.threads, 256);
    Plan plan{t, t.grid()};
    const int64_t each = t.in_registers ? 1 : t.threads / t.lanes;
    // Sums that are too long for registers cannot go in blocks, so there are enough groups to keep each of them short.
    const int64_t fewest = t.in_registers ? 1 : div_up(plan.grid.groups, kLongestChain);
    const int64_t wanted = std::min(std::max(fewest, device.units * int64_t{kResidentThreads / t.threads}),
                                    ChannelJoin::most_parts(p) / each);
    plan.grid.groups = std::clamp<int64_t>(wanted, 1, plan.grid.groups);
    plan.parts = plan.grid.groups * each;
    ScratchLedger ledger;
    plan.sums = ChannelJoin::book(p, plan.parts, ledger);
    return Offer<Plan>{plan, t.us(p, device) + 2 * device.launch_us, ledger, {}, p.aligned};
  }

  LayerNormalization(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), plan_(plan) {
    const Tensor& channels = p.scale ? p.scale : p.shift;
    const int channel_run = channels ? vector_length({&channels}, p.channel_axis(), p.aligned) : 1;
    Source source = plan.tiling.source("gpu/common/lnorm/layer_normalization.cl", p);
    source.define("CHANNEL_RUN", std::min(channel_run, plan.tiling.run)).define("CHANNEL_SUMS", plan.parts > 0 ? 1 : 0);
    const int64_t rows_per_thread = div_up(plan.tiling.grid().groups, plan.grid.groups);
    source.define("LONG_SUMS", rows_per_thread > kLongestChain ? 1 : 0);
    define_normalization(source, p);
    kernel_ = build(device, source, "layer_normalization");
    if (plan.parts > 0) join_.emplace(p, plan.parts, plan.sums, device);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values;
    add_normalization_args(values, p_, args, join_ ? args[plan_.sums] : Buffer{}, plan_.tiling.rows);
    if (p_.is_backward()) values.add(static_cast<uint32_t>(plan_.grid.groups));
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, plan_.grid, values);
    if (join_) join_->run(args, queue);
  }

 private:
  const Problem& p_;
  Plan plan_;
  KernelPtr kernel_;
  std::optional<ChannelJoin> join_;
};

}  // namespace

Implementation batch_normalization() { return describe<BatchNormalization>("batch_normalization"); }
Implementation layer_normalization() { return describe<LayerNormalization>("layer_normalization"); }

}  // namespace anydnn::impl::gpu
