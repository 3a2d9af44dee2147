#include "gpu/common/gemm/split_gemm.hpp"

namespace anydnn::impl::gpu {
namespace {

Offer<SplitGemm> offer(const Problem& p, GemmShape shape, const GemmTiling& t, const SplitK& split, double bytes,
                       const DeviceInfo& device) {
  ScratchLedger ledger;
  const SplitPlan plan(p, split, device, ledger);
  shape.size_k = div_up(shape.size_k, split.count);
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
    const int64_t k_steps = div_up(shape.size_k, t.k_step());
    int best = 1;
    const auto us = [&](int count) { return offer(p, shape, t, {split_k_kind::parallel, count}, bytes, device).us; };
    for (const int waves : {1, 2, 3, 4, 6, 8, 12}) {
      const auto count =
          std::min<int64_t>({waves * device.compute_units / t.tiles(shape), k_steps / 2, SplitK::kMostSlices});
      if (count > 1 && us(static_cast<int>(count)) < us(best)) best = static_cast<int>(count);
    }
    for (const SplitK& split : splits_to_offer(p.attr, k_steps, {best})) {
      if (t.tiles(shape) * split.count <= kMaxInt32) offers.push_back(offer(p, shape, t, split, bytes, device));
    }
  }
  if (offers.empty()) return no_gemm_tiling(device);
  return offers;
}

}  // namespace anydnn::impl::gpu
