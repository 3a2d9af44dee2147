#include "common/problems/reduction.hpp"

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/reduce/folding.hpp"

namespace anydnn::impl::gpu {
namespace {

class Reduction {
 public:
  using Problem = ReductionProblem;
  struct Plan {
    FoldTiling tiling;
    Slot parts = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    FoldTiling t({&p.src}, p.dst, p.aligned, device);
    const auto us = [&] {
      // The memory is busy only with this many threads on each compute unit.
      constexpr double kBusyThreads = 1024;
      const double busy =
          static_cast<double>(t.grid().groups * t.grid().threads) / (kBusyThreads * device.compute_units);
      return roofline_us(device, 0, p.argument_bytes() / std::min(busy, 1.)) +
             (t.splits > 1 ? 2 * device.launch_us : 0);
    };
    std::vector<Offer<Plan>> offers{{.plan = {t}, .us = us(), .needs_alignment = p.aligned}};
    t.splits = t.good_splits(device, kMaxSize);
    if (t.splits == 1) return offers;
    ScratchLedger ledger;
    const Slot parts = ledger.book<float>(length_of(t.kept) * t.own() * t.splits);
    offers.push_back(
        {.plan = {t, parts}, .us = us(), .scratch = ledger, .variant = "split", .needs_alignment = p.aligned});
    return offers;
  }

  Reduction(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), plan_(plan) {
    kernels_.push_back(build_launch(device, plan.tiling, false));
    if (plan.tiling.splits == 1) return;
    FoldTiling joining = plan.tiling;
    joining.folded = {{joining.axis, std::exchange(joining.splits, 1), 0}};
    kernels_.push_back(build_launch(device, joining, true));
  }

  void run(const Args& args, Queue& queue) const {
    for (const SizedKernel& kernel : kernels_) {
      KernelArgs values(kernel.sizes, args[ANYDNN_ARG_SRC], kernels_.size() > 1 ? args[plan_.parts] : Buffer{},
                        args[ANYDNN_ARG_DST], identity_of(p_.fold), p_.power, p_.factor);
      add_epilogue_args(values, p_.epilogue, args);
      kernel.launch(queue, values);
    }
  }

 private:
  SizedKernel build_launch(impl::Device& device, const FoldTiling& t, bool reads_parts) const {
    constexpr int kAnyPower = -1;
    Source source = t.source("gpu/common/reduction/reduction.cl", p_);
    source.define("READS_PARTS", reads_parts).define("WRITES_PARTS", t.splits > 1).pass("parts", plan_.tiling.splits);
    source.define("NO_POWER", 0)
        .define("POWER", p_.power == 0 || p_.power == 1 || p_.power == 2 ? static_cast<int>(p_.power) : kAnyPower);
    source.generate(fmt::format("#define FOLD {}\n", p_.fold));
    define_tensor(source, "src", p_.src);
    define_tensor(source, "dst", p_.dst);
    define_padding(source, p_.dst);
    emit_epilogue(source, p_.epilogue, p_.dst);
    return {device, source, "reduction", t.grid()};
  }

  const Problem& p_;
  Plan plan_;
  std::vector<SizedKernel> kernels_;
};

}  // namespace

Implementation reduction() { return describe<Reduction>("reduction"); }

}  // namespace anydnn::impl::gpu
