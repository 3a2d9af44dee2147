#pragma once

#include "common/core/backend.hpp"
#include "gpu/ocl/runtime/program.hpp"

namespace anydnn::impl::ocl {

Backend backend();
const std::vector<Implementation>& implementations();

class Device final : public gpu::Device {
 public:
  Device(const ContextPtr& context, const Settings& settings);
  Device(ContextPtr context, DeviceInfo info, const Settings& settings);

  const Context& context() const { return *context_; }
  std::unique_ptr<impl::Queue> borrow_queue(cl_command_queue queue);

  const std::vector<Implementation>& implementations() const override { return ocl::implementations(); }
  const void* address_space() const override { return context_.get(); }
  bool has_addresses() const override { return false; }
  Storage allocate(int64_t bytes) override { return context_->allocate(bytes); }
  void read(Buffer from, void* to, int64_t bytes) override { context_->read(from, to, bytes); }
  void write(Buffer to, const void* from, const Footprint& footprint) override { context_->write(to, from, footprint); }
  void zero(Buffer to, int64_t bytes) override { context_->zero(to, bytes); }
  std::shared_ptr<impl::Device> with_group_limit(int threads) const override;
  std::unique_ptr<impl::Queue> make_queue() override;

 private:
  std::string toolchain() const override { return toolchain_; }
  std::string compile(const std::string& text) const override { return compile_program(*context_, text); }
  std::shared_ptr<const gpu::Program> load(const std::string& binary) override {
    return load_program(context_, binary);
  }

  ContextPtr context_;
  std::string toolchain_;
};

}  // namespace anydnn::impl::ocl
