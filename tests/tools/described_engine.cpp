// benchdnn with this file, in place of its own engine.cpp, plans and compiles for a card that is only described. It
// takes
// --mode=I, and the engine's index picks the card.
#include "cli/interpreter.hpp"
#include "support/offline_device.hpp"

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
