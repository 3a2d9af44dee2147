#include "gpu/common/gemm/split_gemm.hpp"

namespace anydnn::impl::gpu {
namespace {

Offer<SplitGemm> offer(const Problem& p, GemmShape shape, const GemmTiling& t, const Split& split, double bytes,
                       const DeviceInfo& device) {
  ScratchLedger ledger;
  const SplitPlan plan(p, split, device, ledger);
  shape.depth = div_up(shape.depth, split.count);
  shape.products *= plan.at_once();
  const double us = plan.launches() * t.us(shape, bytes / plan.launches(), device) + plan.us;
  return {{t, plan}, us, ledger, t.name() + plan.suffix(), p.aligned};
}

}  // namespace

Answer<SplitGemm> plan_splits(const Problem& p, const GemmShape& shape, const DeviceInfo& device) {
  if (is_integer(p.src.type)) return decline("src is {}; it takes floating-point types", p.src.type);
  const double bytes = p.argument_bytes();
  std::vector<Offer<SplitGemm>> offers;
  for (const GemmTiling& t : gemm_tilings(shape, device)) {
    const int64_t rounds = div_up(shape.depth, t.round());
    int best = 1;
    const auto us = [&](int count) { return offer(p, shape, t, {split_k_kind::parallel, count}, bytes, device).us; };
    for (const int waves : {1, 2, 3, 4, 6, 8, 12}) {
      const auto count = std::min<int64_t>({waves * device.units / t.tiles(shape), rounds / 2, Split::kMostSlices});
      if (count > 1 && us(static_cast<int>(count)) < us(best)) best = static_cast<int>(count);
    }
    for (const Split& split : splits_to_offer(p.attr, rounds, {best})) {
      if (t.tiles(shape) * split.count <= kMaxInt32) offers.push_back(offer(p, shape, t, split, bytes, device));
    }
  }
  if (offers.empty()) return no_gemm_tiling(device);
  return offers;
}

}  // namespace anydnn::impl::gpu
