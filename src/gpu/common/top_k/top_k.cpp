#include <bit>

#include "common/core/implementation.hpp"
#include "common/problems/indexing.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

class TopK {
 public:
  using Problem = TopKProblem;
  struct Plan {
    int threads;
    int64_t pieces = 1;  // A row is cut into this many.
    Slot kept = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    constexpr int64_t kShortRow = 256;  // A router's few experts would leave a large group idle.
    const int threads =
        std::min(static_cast<int>(std::bit_floor<unsigned>(usual_threads(device))), p.length() <= kShortRow ? 32 : 256);
    std::vector<Offer<Plan>> offers{{.plan = {threads}, .us = launch_us(p, device, threads, p.rows(), p.length())}};

    // Each piece keeps k keys, so it must be several times as long.
    constexpr int64_t kValuesPerThread = 8;
    const int64_t pieces = p.length() / std::max(threads * kValuesPerThread, 4 * p.k());
    if (pieces < 2) return offers;
    ScratchLedger ledger;
    const Slot kept = ledger.book<uint64_t>(p.rows() * pieces * p.k());
    const double us = launch_us(p, device, threads, p.rows() * pieces, div_up(p.length(), pieces)) +
                      launch_us(p, device, threads, p.rows(), pieces * p.k());
    offers.push_back({.plan = {threads, pieces, kept}, .us = us, .scratch = ledger, .variant = "split"});
    return offers;
  }

  TopK(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), plan_(plan) {
    if (plan.pieces > 1) first_ = build_launch(device, p.length(), plan.pieces, false);
    last_ = build_launch(device, plan.pieces > 1 ? plan.pieces * p.k() : p.length(), 1, plan.pieces > 1);
  }

  void run(const Args& args, Queue& queue) const {
    for (const SizedKernel* each : {&first_, &last_}) {
      if (!each->kernel) continue;
      KernelArgs values(each->sizes, args[ANYDNN_ARG_SRC], plan_.pieces > 1 ? args[plan_.kept] : Buffer{},
                        args[ANYDNN_ARG_DST], args[ANYDNN_ARG_INDICES]);
      add_epilogue_args(values, p_.epilogue, args);
      each->launch(queue, values);
    }
  }

 private:
  // The rounds of a group follow one another, and in each a single thread searches its keys.
  static double launch_us(const Problem& p, const DeviceInfo& device, int threads, int64_t groups, int64_t length) {
    constexpr double kRoundUs = 0.2;
    constexpr double kLoadUs = 0.05;
    constexpr int64_t kResidentThreads = 1024;
    const auto waves = static_cast<double>(div_up(groups * threads, kResidentThreads * device.compute_units));
    return device.launch_us +
           waves * static_cast<double>(p.k()) * (kRoundUs + kLoadUs * static_cast<double>(div_up(length, threads)));
  }

  SizedKernel build_launch(impl::Device& device, int64_t length, int64_t pieces, bool reads_kept) const {
    constexpr int kFanIn = 16;  // This many threads do the first step of a group's maximum.
    Source source("gpu/common/top_k/top_k.cl");
    source.define("THREADS", plan_.threads).define("FAN_IN", std::min(kFanIn, plan_.threads)).define("AXIS", p_.axis);
    source.define("LARGEST", p_.wants_largest()).define("READS_KEPT", reads_kept).define("WRITES_KEPT", pieces > 1);
    source.pass("k", p_.k())
        .pass("length", length)
        .pass("piece_length", div_up(length, pieces))
        .pass_divisor("pieces", pieces);
    define_index_type(source, p_);
    define_tensor(source, "src", p_.src);
    define_tensor(source, "dst", p_.dst);
    define_tensor(source, "indices", p_.indices);
    define_walk(source, without_axis(walk_in_memory_order(p_.src), p_.axis));
    emit_epilogue(source, p_.epilogue, p_.dst);
    return {device, source, "top_k", {p_.rows() * pieces, plan_.threads}};
  }

  const Problem& p_;
  Plan plan_;
  SizedKernel first_, last_;
};

}  // namespace

Implementation top_k() { return describe<TopK>("top_k"); }

}  // namespace anydnn::impl::gpu
