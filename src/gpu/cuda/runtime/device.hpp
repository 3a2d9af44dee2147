#pragma once

#include "common/core/backend.hpp"
#include "gpu/common/jit/device.hpp"
#include "gpu/cuda/runtime/compiler.hpp"
#include "gpu/cuda/runtime/queue.hpp"

namespace anydnn::impl::cuda {

Backend backend();
const std::vector<Implementation>& implementations();

class Device final : public gpu::Device {
 public:
  Device(ContextPtr context, const Settings& settings);

  const Context& context() const { return *context_; }
  std::unique_ptr<impl::Queue> borrow_queue(CUstream stream);

  const std::vector<Implementation>& implementations() const override { return cuda::implementations(); }
  const void* address_space() const override { return context_->get(); }
  Storage allocate(int64_t bytes) override { return cuda::allocate(context_, bytes); }
  void read(Buffer from, void* to, int64_t bytes) override { copier_.read(from, to, bytes); }
  void write(Buffer to, const void* from, const Footprint& footprint) override { copier_.write(to, from, footprint); }
  void zero(Buffer to, int64_t bytes) override { copier_.zero(to, bytes); }
  std::unique_ptr<impl::Queue> make_queue() override;

 private:
  std::string toolchain() const override { return compiler_.identity(); }
  std::string compile(const std::string& text) const override { return compiler_.compile(text).binary; }
  std::shared_ptr<const gpu::Program> load(const std::string& binary) override;

  ContextPtr context_;
  Compiler compiler_;
  HostCopier copier_;
  GraphResources graphs_;
};

// Fails, saying why, unless the ordinal names a device.
CUdevice device_at(int ordinal);

}  // namespace anydnn::impl::cuda
