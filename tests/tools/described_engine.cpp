// With this file in place of its own engine.cpp, benchdnn plans and compiles for a card that is only described. It
// takes --mode=I, and the engine's index picks the card. With PLAN_ONLY set it compiles nothing. scripts/fit sets
// HOPPER_COSTS to the members of HopperCosts, in order and between spaces.
#include <bit>
#include <sstream>

#include "cli/interpreter.hpp"
#include "gpu/cuda/gemm/hopper/hopper_costs.hpp"
#include "support/offline_device.hpp"

const anydnn::impl::cuda::HopperCosts& anydnn::impl::cuda::hopper_costs() {
  static const HopperCosts costs = [] {
    const char* text = std::getenv("HOPPER_COSTS");
    if (text == nullptr) return kFittedHopperCosts;
    std::array<double, sizeof(HopperCosts) / sizeof(double)> values{};
    std::istringstream stream(text);
    for (double& value : values) stream >> value;
    require(stream && stream.eof(), "HOPPER_COSTS must be {} numbers", values.size());
    return std::bit_cast<HopperCosts>(values);
  }();
  return costs;
}

namespace bench {

anydnn::engine open_engine(anydnn::engine::kind kind, size_t index) {
  using namespace anydnn::test;
  if (kind != anydnn::engine::kind::gpu) return {kind, index};
  const std::array cards{kH100, kT4, kA100, kRtx3060, kRtx4090, kL4, kOrin, kRtx5090, kB200};
#ifdef ANYDNN_WITH_OCL
  if (index == cards.size()) return engine_of(kind, {described(kH100ThroughOpenCl)});
#endif
  if (std::getenv("PLAN_ONLY") != nullptr) return engine_of(kind, {described(cards.at(index))});
  return OfflineEngine(cards.at(index)).handle;
}

}  // namespace bench
