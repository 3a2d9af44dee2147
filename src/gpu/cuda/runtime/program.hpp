#pragma once

#include "gpu/common/jit/device.hpp"
#include "gpu/cuda/runtime/driver.hpp"

namespace anydnn::impl::cuda {

std::shared_ptr<const gpu::Program> load_program(const ContextPtr& context, const DeviceInfo& info,
                                                 const std::string& binary);

}  // namespace anydnn::impl::cuda
