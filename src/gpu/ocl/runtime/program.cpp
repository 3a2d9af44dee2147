#include "gpu/ocl/runtime/program.hpp"

#include <algorithm>

#include "gpu/ocl/runtime/platforms.hpp"

namespace anydnn::impl::ocl {
namespace {

std::string options_for(cl_device_id device) {
  std::string options = "-cl-std=CL1.2 -w";
  const auto abilities = device_value<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  if ((abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (is_on_cpu(device)) options += " -DON_CPU";
  return options;
}

void build(cl_program program, cl_device_id device) {
  const cl_int status = clBuildProgram(program, 1, &device, options_for(device).c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    fail(anydnn_runtime_error, "the OpenCL compiler of '{}' failed:\n{}", device_text(device, CL_DEVICE_NAME),
         ANYDNN_OCL_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG));
  }
  check(status, "clBuildProgram");
}

// A program has a place for a binary for each device of its context, and was built for one.
std::string binary_of(cl_program program) {
  std::vector<std::string> binaries;
  for (const size_t size : ANYDNN_OCL_LIST(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES)) {
    binaries.emplace_back(size, '\0');
  }
  std::vector<char*> places;
  places.reserve(binaries.size());
  for (std::string& binary : binaries) places.push_back(binary.data());
  ANYDNN_OCL(clGetProgramInfo, program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*), places.data(), nullptr);
  const auto built = std::find_if(binaries.begin(), binaries.end(), [](auto& binary) { return !binary.empty(); });
  if (built == binaries.end()) fail(anydnn_runtime_error, "the OpenCL driver gives no binary for a built program");
  return std::move(*built);
}

class Kernel final : public gpu::Kernel {
 public:
  Kernel(ContextPtr context, cl_program program, const char* entry)
      : context_(std::move(context)), kernel_(ANYDNN_OCL_CREATE(clCreateKernel, program, entry)) {
    // Drivers run kernels that pass the device's limit, or corrupt memory when they do.
    const auto used = ANYDNN_OCL_VALUE(cl_ulong, clGetKernelWorkGroupInfo, kernel_.get(), context_->device(),
                                       CL_KERNEL_LOCAL_MEM_SIZE);
    const auto limit = device_value<cl_ulong>(context_->device(), CL_DEVICE_LOCAL_MEM_SIZE);
    if (used > limit) {
      fail(anydnn_runtime_error, "the kernel {} needs {} bytes of local memory; the limit is {}", entry, used, limit);
    }
    check_group_size(entry);
  }

  void launch(impl::Queue& queue, const gpu::Grid& grid, const gpu::KernelArgs& args) const override {
    const size_t local = grid.threads;
    const size_t global = grid.groups * local;
    const std::lock_guard lock(mutex_);
    cl_uint index = 0;
    for (const gpu::KernelArgs::Item& item : args) {
      if (item.is_buffer) {
        const auto* buffer = static_cast<const Buffer*>(item.value);
        ANYDNN_OCL(clSetKernelArg, kernel_.get(), index++, sizeof(void*), &buffer->handle);
        ANYDNN_OCL(clSetKernelArg, kernel_.get(), index++, sizeof(buffer->offset), &buffer->offset);
      } else {
        ANYDNN_OCL(clSetKernelArg, kernel_.get(), index++, item.bytes, item.value);
      }
    }
    ANYDNN_OCL(clEnqueueNDRangeKernel, static_cast<Queue&>(queue).native(), kernel_.get(), 1, nullptr, &global, &local,
               0, nullptr, nullptr);
  }

 private:
  // A kernel that needs many registers may have a lower limit than its device. NVIDIA's driver says 256 for every
  // kernel, although it fits the registers to the group that the kernel requires.
  void check_group_size(const char* entry) const {
    cl_device_id device = context_->device();
    if (maker_of(device) == Maker::nvidia) return;
    const auto threads =
        ANYDNN_OCL_VALUE(size_t, clGetKernelWorkGroupInfo, kernel_.get(), device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    const auto limit =
        ANYDNN_OCL_VALUE(size_t, clGetKernelWorkGroupInfo, kernel_.get(), device, CL_KERNEL_WORK_GROUP_SIZE);
    if (threads <= limit) return;
    throw GroupTooLarge(fmt::format("the kernel {} has work-groups of {}; its limit is {}", entry, threads, limit),
                        static_cast<int>(limit));
  }

  ContextPtr context_;
  OwnedKernel kernel_;        // A kernel holds its program.
  mutable std::mutex mutex_;  // Arguments are state of the kernel until it is enqueued.
};

class Program final : public gpu::Program {
 public:
  Program(ContextPtr context, const std::string& binary) : context_(std::move(context)) {
    cl_device_id device = context_->device();
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    program_.reset(
        ANYDNN_OCL_CREATE(clCreateProgramWithBinary, context_->native(), 1, &device, &size, &bytes, nullptr));
    build(program_.get(), device);
  }

  gpu::KernelPtr kernel(const char* entry) const override {
    return std::make_shared<Kernel>(context_, program_.get(), entry);
  }

 private:
  ContextPtr context_;
  OwnedProgram program_;
};

}  // namespace

std::string toolchain_of(cl_device_id device) {
  auto* platform = device_value<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  return fmt::format("{}, {}, {}, {}, {}", ANYDNN_OCL_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION),
                     device_text(device, CL_DEVICE_NAME), device_text(device, CL_DEVICE_VERSION),
                     device_text(device, CL_DRIVER_VERSION), options_for(device));
}

std::string compile_program(const Context& context, const std::string& text) {
  const char* letters = text.c_str();
  const OwnedProgram program(ANYDNN_OCL_CREATE(clCreateProgramWithSource, context.native(), 1, &letters, nullptr));
  build(program.get(), context.device());
  return binary_of(program.get());
}

std::shared_ptr<const gpu::Program> load_program(const ContextPtr& context, const std::string& binary) {
  return std::make_shared<Program>(context, binary);
}

}  // namespace anydnn::impl::ocl
