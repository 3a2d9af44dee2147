// Batch normalization, forward and backward.
#include <optional>

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/reduce/channel_sums.hpp"

namespace anydnn::impl::gpu {
namespace {

// Defines bool is_in_NAME(Position), for positions within the padding of `whole`.
void define_extent(Source& source, const char* name, const Tensor& tensor, const Tensor& whole) {
  std::string test = "true";
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.axes[d].padded < whole.axes[d].padded)
      test += fmt::format(" && at.d[{}] < {}", d, source.size(tensor.axes[d].padded));
  }
  source.generate_function("bool", fmt::format("is_in_{}", name), "Position at", fmt::format("return {};", test));
}

class BatchNormalization {
 public:
  using Problem = BatchNormalizationProblem;
  struct Plan {
    ChannelPass pass;
    std::optional<ChannelSums::Plan> sums = {};
  };

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    given.settle_layouts();
    const Problem p = with_flat_images(given);
    const Tensor whole = extent(p);
    if (const std::string obstacle = obstacle_to_mapping(whole.axes[1].padded); !obstacle.empty())
      return Decline{obstacle};
    Plan plan{ChannelPass(p, whole, 128, device)};
    plan.pass.map.height = div_up(length_of(plan.pass.walk), plan.pass.map.places * plan.pass.at_once);
    ScratchLedger ledger;
    if (!p.has_global_stats || p.has_channel_gradients()) plan.sums.emplace(p, device, ledger);
    const double us = roofline_us(device, 0, 1.1 * given.argument_bytes()) + (plan.sums ? plan.sums->us : 0);
    return Offer<Plan>{.plan = plan, .us = us, .scratch = ledger, .needs_alignment = p.aligned};
  }

  BatchNormalization(const Problem& given, const Plan& plan, impl::Device& device)
      : p_(with_flat_images(given)), plan_(plan) {
    if (plan.sums) sums_.emplace(p_, *plan.sums, device);
    const Tensor whole = extent(p_);
    Source source = plan.pass.source("gpu/common/bnorm/batch_normalization.cl", p_);
    source.pass("padded_channels", whole.axes[1].padded);
    define_tensor(source, "dst", p_.dst);
    define_padding(source, whole);
    define_extent(source, "dst", p_.dst, whole);
    define_extent(source, "workspace", p_.workspace, whole);
    emit_epilogue(source, p_.epilogue, p_.dst, {plan.pass.axis, plan.pass.vector_width, p_.aligned});
    kernel_ = SizedKernel(device, source, "batch_normalization", grid_of(plan.pass.map));
  }

  void run(const Args& args, Queue& queue) const {
    if (sums_) sums_->run(args, queue);
    KernelArgs values(kernel_.sizes);
    add_normalization_args(values, p_, args, sums_ ? args[plan_.sums->sums] : Buffer{});
    values.add(static_cast<float>(p_.dst.elements()) / static_cast<float>(p_.dst.size(1)));
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  // Returns dst, with the padding of all that is written.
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
  SizedKernel kernel_;
};

}  // namespace

Implementation batch_normalization() { return describe<BatchNormalization>("batch_normalization"); }

}  // namespace anydnn::impl::gpu
