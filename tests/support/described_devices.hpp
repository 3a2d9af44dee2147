// Devices that are only a description: they plan like the real ones, and run nothing.
#pragma once

#include "common/runtime/engine.hpp"
#include "common/runtime/primitive_desc.hpp"
#include "gpu/common/jit/device.hpp"
#ifdef ANYDNN_WITH_CUDA
#include "gpu/cuda/runtime/description.hpp"
#include "gpu/cuda/runtime/device.hpp"
#endif
#ifdef ANYDNN_WITH_OCL
#include "gpu/ocl/runtime/description.hpp"
#include "gpu/ocl/runtime/device.hpp"
#endif

namespace anydnn::test {

class DescribedDevice : public impl::gpu::Device {
 public:
  DescribedDevice(impl::DeviceInfo info, const std::vector<impl::Implementation>& list)
      : Device(std::move(info), impl::Settings::from_environment()), list_(list) {}

  // Builds a descriptor's kernels and goes through their launches, which only note their shared memory.
  void rehearse(const primitive_desc& descriptor) {
    IdleQueue queue(*this);
    const impl::Compiled& compiled = descriptor.object()->entry->compile(descriptor.object()->index);
    std::array<std::byte, 1> nowhere{};
    impl::Args args;
    for (const impl::Argument& argument : compiled.arguments) args.set(argument.id, {nowhere.data(), 0});
    compiled.executable->run(args, queue);
  }
  // The most dynamic shared memory that one of those launches had.
  int most_shared_bytes() const { return most_shared_bytes_; }
  // How many programs were loaded.
  int programs() const { return programs_; }

  const std::vector<impl::Implementation>& implementations() const override { return list_; }
  const void* address_space() const override { return this; }
  impl::Storage allocate(int64_t /*bytes*/) override { refuse(); }
  void read(impl::Buffer /*from*/, void* /*to*/, int64_t /*bytes*/) override { refuse(); }
  void write(impl::Buffer /*to*/, const void* /*from*/, const impl::Footprint& /*footprint*/) override { refuse(); }
  void zero(impl::Buffer /*to*/, int64_t /*bytes*/) override { refuse(); }
  std::unique_ptr<impl::Queue> make_queue() override { return std::make_unique<IdleQueue>(*this); }

 protected:
  struct IdleQueue final : impl::Queue {
    using Queue::Queue;
    void wait() override {}
  };
  struct Idle final : impl::gpu::Program, impl::gpu::Kernel {
    explicit Idle(int* most) : most_shared_bytes(most) {}
    impl::gpu::KernelPtr kernel(const char* /*entry*/) const override {
      return std::make_shared<Idle>(most_shared_bytes);
    }
    void launch(impl::Queue& /*queue*/, const impl::gpu::Grid& grid,
                const impl::gpu::KernelArgs& /*args*/) const override {
      *most_shared_bytes = std::max(*most_shared_bytes, grid.shared_bytes);
    }
    int* most_shared_bytes;
  };

  [[noreturn]] static void refuse() { throw error(anydnn_runtime_error, "this device is only a description"); }
  std::string toolchain() const override { return "none"; }
  std::string compile(const std::string& /*text*/) const override { return {}; }
  std::shared_ptr<const impl::gpu::Program> load(const std::string& /*binary*/) override {
    ++programs_;
    return std::make_shared<Idle>(&most_shared_bytes_);
  }

 private:
  const std::vector<impl::Implementation>& list_;
  int programs_ = 0;
  int most_shared_bytes_ = 0;
};

inline engine engine_of(engine::kind kind, std::vector<std::shared_ptr<impl::Device>> devices) {
  impl::Settings settings = impl::Settings::from_environment();
  settings.compile_threads = 0;  // The tests look at a device as soon as a primitive is made.
  return engine(std::make_shared<impl::Engine>(kind, std::move(devices), settings));
}

#ifdef ANYDNN_WITH_CUDA
inline const impl::cuda::Card kH100{
    "NVIDIA H100 80GB HBM3", 90, 132, 1980000, 2619000, 5120, 50 << 20, 227 << 10, 228 << 10};
inline const impl::cuda::Card kA100{
    "NVIDIA A100-SXM4-80GB", 80, 108, 1410000, 1593000, 5120, 40 << 20, 163 << 10, 164 << 10};
inline const impl::cuda::Card kRtx5090{
    "NVIDIA GeForce RTX 5090", 120, 170, 2407000, 14001000, 512, 96 << 20, 99 << 10, 100 << 10};
inline const impl::cuda::Card kRtx3060{
    "NVIDIA GeForce RTX 3060", 86, 28, 1777000, 7501000, 192, 2304 << 10, 99 << 10, 100 << 10};
inline const impl::cuda::Card kRtx4090{
    "NVIDIA GeForce RTX 4090", 89, 128, 2520000, 10501000, 384, 72 << 20, 99 << 10, 100 << 10};
inline const impl::cuda::Card kL4{"NVIDIA L4", 89, 58, 2040000, 6251000, 192, 48 << 20, 99 << 10, 100 << 10};
inline const impl::cuda::Card kOrin{"Orin", 87, 16, 1300000, 3200000, 256, 4 << 20, 163 << 10, 164 << 10};
inline const impl::cuda::Card kB200{"NVIDIA B200", 100, 148, 1965000, 3996000, 7680, 126 << 20, 227 << 10, 228 << 10};
inline const impl::cuda::Card kT4{"Tesla T4", 75, 40, 1590000, 5001000, 256, 4 << 20, 64 << 10, 64 << 10};

inline std::shared_ptr<impl::Device> described(const impl::cuda::Card& card) {
  return std::make_shared<DescribedDevice>(impl::cuda::describe_card(card), impl::cuda::implementations());
}
#endif

#ifdef ANYDNN_WITH_OCL
inline const impl::ocl::Card kH100ThroughOpenCl{
    "NVIDIA H100 80GB HBM3", impl::ocl::Maker::nvidia, 90, 132, 1980, 4 << 20, 48 << 10, 1024};

inline std::shared_ptr<impl::Device> described(const impl::ocl::Card& card) {
  return std::make_shared<DescribedDevice>(impl::ocl::describe_card(card), impl::ocl::implementations());
}
#endif

}  // namespace anydnn::test
