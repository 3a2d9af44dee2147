// A CUDA card that is only a description: it plans and compiles like the real one, and runs nothing.
#pragma once

#include "common/engine.hpp"
#include "gpu/cuda/description.hpp"
#include "gpu/cuda/device.hpp"
#include "support.hpp"

namespace anydnn::test {

inline const impl::cuda::Card kH100{
    "NVIDIA H100 80GB HBM3", 90, 132, 1980000, 2619000, 5120, 50 << 20, 227 << 10, 228 << 10};
inline const impl::cuda::Card kA100{
    "NVIDIA A100-SXM4-80GB", 80, 108, 1410000, 1593000, 5120, 40 << 20, 163 << 10, 164 << 10};
inline const impl::cuda::Card kRtx5090{
    "NVIDIA GeForce RTX 5090", 120, 170, 2407000, 14001000, 512, 96 << 20, 99 << 10, 100 << 10};
inline const impl::cuda::Card kT4{"Tesla T4", 75, 40, 1590000, 5001000, 256, 4 << 20, 64 << 10, 64 << 10};

class OfflineCard final : public impl::gpu::Device {
 public:
  OfflineCard(const impl::cuda::Card& card, const impl::Settings& settings)
      : Device(impl::cuda::describe_card(card), settings) {}

  // The compiler's warnings so far, spills among them, and how many programs were loaded.
  std::string warnings() const { return warnings_; }
  int programs() const { return programs_; }

  const std::vector<impl::Implementation>& implementations() const override { return impl::cuda::implementations(); }
  const void* address_space() const override { return this; }
  impl::Storage allocate(int64_t /*bytes*/) override { refuse(); }
  void read(impl::Buffer /*from*/, void* /*to*/, int64_t /*bytes*/) override { refuse(); }
  void write(impl::Buffer /*to*/, const void* /*from*/, int64_t /*bytes*/) override { refuse(); }
  std::unique_ptr<impl::Queue> make_queue() override { refuse(); }

 private:
  struct Unloaded final : impl::gpu::Program {
    impl::gpu::KernelPtr kernel(const char* /*entry*/) const override { return nullptr; }
  };

  [[noreturn]] static void refuse() { throw error(anydnn_runtime_error, "this card is only a description"); }
  std::string toolchain() const override { return impl::cuda::Compiler(info().arch).identity(); }
  std::string compile(const std::string& text) const override {
    impl::cuda::Compiler::Output output = impl::cuda::Compiler(info().arch).compile(text);
    warnings_ += output.log;
    return std::move(output.binary);
  }
  std::shared_ptr<const impl::gpu::Program> load(const std::string& /*binary*/) override {
    ++programs_;
    return std::make_shared<Unloaded>();
  }

  mutable std::string warnings_;
  int programs_ = 0;
};

struct OfflineEngine {
  explicit OfflineEngine(const impl::cuda::Card& described)
      : card(std::make_shared<OfflineCard>(described, impl::Settings::from_environment())),
        handle(std::make_shared<impl::Engine>(engine::kind::gpu, std::vector<std::shared_ptr<impl::Device>>{card},
                                              impl::Settings::from_environment())) {}

  std::shared_ptr<OfflineCard> card;
  engine handle;
};

}  // namespace anydnn::test
