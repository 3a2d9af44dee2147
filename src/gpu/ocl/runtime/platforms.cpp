#include "gpu/ocl/runtime/platforms.hpp"

#include <CL/cl_ext.h>

#include <mutex>

#include "common/util/error.hpp"

namespace anydnn::impl::ocl {
namespace {

// Calls one of clGetPlatformIDs and clGetDeviceIDs. A driver that cannot answer has nothing to offer.
template <class T, class Function, class... Keys>
std::vector<T> enumerate(Function function, Keys... keys) {
  cl_uint count = 0;
  if (function(keys..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<T> items(count);
  return function(keys..., count, items.data(), nullptr) == CL_SUCCESS ? items : std::vector<T>();
}

std::vector<cl_device_id> all_devices() {
  static std::mutex mutex;  // Some drivers start up on the first call, and not safely among threads.
  const std::lock_guard lock(mutex);
  const std::vector<cl_platform_id> platforms = enumerate<cl_platform_id>(clGetPlatformIDs);
  if (platforms.empty()) fail(anydnn_runtime_error, "the OpenCL ICD loader finds no platform");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    const std::vector<cl_device_id> more = enumerate<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
    devices.insert(devices.end(), more.begin(), more.end());
  }
  return devices;
}

// Returns why the device cannot be used, or an empty string.
std::string obstacle(cl_device_id device, const Settings& settings) {
  if (device_value<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE) return "is not available";
  if (device_value<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "has no compiler";
  const std::string language = device_text(device, CL_DEVICE_OPENCL_C_VERSION);
  if (language < "OpenCL C 1.2") return fmt::format("has {}, not 1.2", language);
  if (is_on_cpu(device) && !settings.names_backend("ocl")) {
    return "runs on the CPU, and counts only if ANYDNN_BACKEND names ocl";
  }
  return {};
}

// Devices of a lower tier come first. An integrated GPU is one that shares the host's memory.
int tier_of(cl_device_id device) {
  if (is_on_cpu(device)) return 3;
  if ((device_value<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == 0) return 2;
  return device_value<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE ? 0 : 1;
}

int nvidia_arch(cl_device_id device) {
  if (device_text(device, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") == std::string::npos) return 0;
  return 10 * device_value<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
         device_value<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
}

}  // namespace

bool is_on_cpu(cl_device_id device) {
  return (device_value<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

Maker maker_of(cl_device_id device) {
  if (is_on_cpu(device)) return Maker::cpu;
  switch (device_value<cl_uint>(device, CL_DEVICE_VENDOR_ID)) {
    case 0x10de: return Maker::nvidia;
    case 0x1002: return Maker::amd;
    default: return Maker::other;
  }
}

std::vector<cl_device_id> usable_devices(const Settings& settings) {
  std::vector<cl_device_id> usable;
  std::vector<std::string> reasons;
  for (cl_device_id device : all_devices()) {
    try {
      const std::string reason = obstacle(device, settings);
      if (reason.empty()) {
        usable.push_back(device);
      } else {
        reasons.push_back(fmt::format("'{}' {}", device_text(device, CL_DEVICE_NAME), reason));
      }
    } catch (const error& broken) {  // One faulty driver must not hide the devices of the others.
      reasons.emplace_back(broken.what());
    }
  }
  if (usable.empty()) {
    fail(anydnn_runtime_error, "{}", reasons.empty() ? "no OpenCL platform has a device" : join(reasons, "; "));
  }
  std::ranges::stable_sort(usable, {}, tier_of);
  return usable;
}

Card read_card(cl_device_id device) {
  const size_t group_size = std::min(device_value<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                     device_value<size_t>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES));
  return {device_text(device, CL_DEVICE_NAME),
          maker_of(device),
          nvidia_arch(device),
          device_value<cl_int>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
          device_value<cl_int>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
          device_value<cl_long>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
          device_value<cl_long>(device, CL_DEVICE_LOCAL_MEM_SIZE),
          static_cast<int>(group_size)};
}

}  // namespace anydnn::impl::ocl
