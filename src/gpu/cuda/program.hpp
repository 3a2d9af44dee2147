#pragma once

#include "gpu/common/device.hpp"
#include "gpu/cuda/driver.hpp"

namespace anydnn::impl::cuda {

std::shared_ptr<const gpu::Program> load_program(const ContextPtr& context, const DeviceInfo& info,
                                                 const std::string& binary);

}  // namespace anydnn::impl::cuda
