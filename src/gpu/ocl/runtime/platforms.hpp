// Finding devices, and reading their figures.
#pragma once

#include "common/util/settings.hpp"
#include "gpu/ocl/runtime/api.hpp"
#include "gpu/ocl/runtime/description.hpp"

namespace anydnn::impl::ocl {

// Returns the discrete GPUs, the integrated ones, the accelerators, and then devices on the CPU if ANYDNN_BACKEND names
// ocl. It fails, saying why, if there are none.
std::vector<cl_device_id> usable_devices(const Settings& settings);

Card read_card(cl_device_id device);
bool is_on_cpu(cl_device_id device);
Maker maker_of(cl_device_id device);

}  // namespace anydnn::impl::ocl
