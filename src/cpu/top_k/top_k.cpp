// A task takes one row, and keeps the best keys so far in a heap. Most values lose against the heap's worst at once.
#include <bit>

#include "common/problems/indexing.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

using u32 = uint32_t;
using u64 = uint64_t;
u32 bits_of(float x) { return std::bit_cast<u32>(x); }
#define FUNC inline
#include "common/formulas/top_k_keys.h"
#undef FUNC

class TopK {
 public:
  using Problem = TopKProblem;
  struct Plan {
    Workers workers;
    Workers::Share values = {}, results = {}, keys = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    Plan plan{Workers(device, p.rows())};
    ScratchLedger ledger;
    plan.values = plan.workers.book(ledger, p.length());
    plan.results = plan.workers.book(ledger, round_up(p.k(), kMostLanes));
    plan.keys = plan.workers.book<u64>(ledger, p.k());
    const double cycles = 2. * static_cast<double>(p.length()) + 100. * static_cast<double>(p.k());
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, cycles),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  TopK(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.src, axes_of(p)),
        indices_(p.indices, axes_of(p)),
        epilogue_(p, axes_of(p), kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t k = p_.k();
    const int64_t length = p_.length();
    const bool largest = p_.wants_largest();
    plan_.workers.run([&](int64_t row, int worker) {
      float* values = plan_.values.of(args, worker);
      u64* keys = plan_.keys.of<u64>(args, worker);
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, 0, {values, 0, 1, length});
      for (u32 i = 0; i < k; ++i) keys[i] = key_of(values[i], i, largest);
      std::make_heap(keys, keys + k, std::greater());
      float worst = values[index_in(keys[0])];
      for (u32 i = k; i < length; ++i) {
        if (largest ? values[i] <= worst : values[i] >= worst) continue;
        const u64 key = key_of(values[i], i, largest);
        if (key < keys[0]) continue;  // The comparison above lets every NaN through.
        std::pop_heap(keys, keys + k, std::greater());
        keys[k - 1] = key;
        std::push_heap(keys, keys + k, std::greater());
        worst = values[index_in(keys[0])];
      }
      std::sort_heap(keys, keys + k, std::greater());

      float* results = plan_.results.of(args, worker);
      for (int64_t n = 0; n < k; ++n) {
        results[n] = values[index_in(keys[n])];
        args[ANYDNN_ARG_INDICES].as<u32>()[indices_.offset(row, n)] = index_in(keys[n]);
      }
      epilogue_.finish(args, {results, round_up(k, kMostLanes), 1, k}, row, 0);
    });
  }

 private:
  static MatrixAxes axes_of(const Problem& p) {
    Order rows = p.src.order();
    std::erase(rows, p.axis);
    return {rows, {p.axis}};
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, indices_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation top_k() { return describe<TopK>("top_k"); }

}  // namespace anydnn::impl::cpu
