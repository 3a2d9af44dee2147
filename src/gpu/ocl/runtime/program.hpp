// Compiling programs, loading their binaries and launching their kernels.
#pragma once

#include "gpu/common/jit/device.hpp"
#include "gpu/ocl/runtime/context.hpp"

namespace anydnn::impl::ocl {

// Returns the platform, the device, their versions and the options.
std::string toolchain_of(cl_device_id device);
// Gives the driver's binary, or fails with the compiler's log.
std::string compile_program(const Context& context, const std::string& text);
std::shared_ptr<const gpu::Program> load_program(const ContextPtr& context, const std::string& binary);

}  // namespace anydnn::impl::ocl
