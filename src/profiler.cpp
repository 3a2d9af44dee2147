// NVTX is headers alone, which come with the CUDA Toolkit. Without a profiler, its calls return at once.
#include "common/util/profiler.hpp"

#if defined(ANYDNN_WITH_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define ANYDNN_WITH_NVTX
#endif

namespace anydnn::impl {

#ifdef ANYDNN_WITH_NVTX
namespace {

nvtxDomainHandle_t domain() {
  static auto* const ours = nvtxDomainCreateA("anyDNN");
  return ours;
}

}  // namespace
#endif

ProfilerRange::ProfilerRange([[maybe_unused]] const std::string& name) {
#ifdef ANYDNN_WITH_NVTX
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name.c_str();
  nvtxDomainRangePushEx(domain(), &event);
#endif
}

ProfilerRange::~ProfilerRange() {
#ifdef ANYDNN_WITH_NVTX
  nvtxDomainRangePop(domain());
#endif
}

}  // namespace anydnn::impl
