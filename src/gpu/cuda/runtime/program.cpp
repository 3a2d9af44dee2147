// Loaded modules, and launching their kernels.
#include "gpu/cuda/runtime/program.hpp"

#include "gpu/cuda/runtime/occupancy.hpp"
#include "gpu/cuda/runtime/queue.hpp"

namespace anydnn::impl::cuda {
namespace {

class Program final : public gpu::Program, public std::enable_shared_from_this<Program> {
 public:
  Program(ContextPtr context, DeviceInfo device, const std::string& binary)
      : context_(std::move(context)), device_(std::move(device)) {
    const Housekeeping scope(*context_);
    ANYDNN_CUDA(cuModuleLoadData, &module_, binary.c_str());
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() override {
    const Housekeeping scope(*context_);
    driver().cuModuleUnload(module_);
  }

  gpu::KernelPtr kernel(const char* entry) const override;
  const Context& context() const { return *context_; }
  const DeviceInfo& device() const { return device_; }

 private:
  ContextPtr context_;
  DeviceInfo device_;
  CUmodule module_ = nullptr;
};

class Kernel final : public gpu::Kernel {
 public:
  Kernel(std::shared_ptr<const Program> program, CUfunction function, int static_shared_bytes, bool overlaps)
      : program_(std::move(program)),
        function_(function),
        static_shared_bytes_(static_shared_bytes),
        overlaps_(overlaps) {}

  void launch(impl::Queue& queue, const gpu::Grid& grid, const gpu::KernelArgs& args) const override {
    if (grid.groups > kMaxInt32)
      fail(anydnn_runtime_error, "a launch of {} blocks passes the limit of 2^31 - 1", grid.groups);
    std::array<void*, gpu::KernelArgs::kCapacity> pointers;
    std::array<void*, gpu::KernelArgs::kCapacity> addresses;
    size_t i = 0;
    for (const gpu::KernelArgs::Item& item : args) {
      if (item.is_buffer) addresses[i] = static_cast<const Buffer*>(item.value)->as();
      pointers[i] = item.is_buffer ? &addresses[i] : const_cast<void*>(item.value);
      ++i;
    }

    std::array<CUlaunchAttribute, 2> attributes{};
    unsigned count = 0;
    if (overlaps_) {
      attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      attributes[count++].value.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
      attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      attributes[count++].value.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
    }
    const int shared_bytes = shared_bytes_to_spread(static_shared_bytes_ + grid.shared_bytes, grid.groups,
                                                    program_->device(), grid.spread_up_to);
    const CUlaunchConfig config{static_cast<unsigned>(grid.groups),
                                1,
                                1,
                                static_cast<unsigned>(grid.threads),
                                1,
                                1,
                                static_cast<unsigned>(shared_bytes - static_shared_bytes_),
                                static_cast<Queue&>(queue).native(),
                                attributes.data(),
                                count};
    const Current scope(program_->context());
    static_cast<Queue&>(queue).keep_for_graph(program_);  // The caches may drop it, as they do for run-time dimensions.
    ANYDNN_CUDA(cuLaunchKernelEx, &config, function_, pointers.data(), nullptr);
  }

 private:
  std::shared_ptr<const Program> program_;
  CUfunction function_;
  int static_shared_bytes_;
  bool overlaps_;
};

gpu::KernelPtr Program::kernel(const char* entry) const {
  const Housekeeping scope(*context_);
  CUfunction function = nullptr;
  ANYDNN_CUDA(cuModuleGetFunction, &function, module_, entry);
  int fixed = 0;
  int compiled_for = 0;
  ANYDNN_CUDA(cuFuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
  ANYDNN_CUDA(cuFuncGetAttribute, &compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
  ANYDNN_CUDA(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              static_cast<int>(device_.shared_per_group) - fixed);
  // From sm_90 on, kernels call await_previous_kernel, so they may start before the one ahead has ended.
  return std::make_shared<Kernel>(shared_from_this(), function, fixed, compiled_for >= 90);
}

}  // namespace

std::shared_ptr<const gpu::Program> load_program(const ContextPtr& context, const DeviceInfo& info,
                                                 const std::string& binary) {
  return std::make_shared<Program>(context, info, binary);
}

}  // namespace anydnn::impl::cuda
