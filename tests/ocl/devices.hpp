// OpenCL devices for the tests: the real one, and those that are only a description.
#pragma once

#include "common/engine.hpp"
#include "gpu/ocl/description.hpp"
#include "gpu/ocl/device.hpp"
#include "support.hpp"

namespace anydnn::test {

// For tests that run kernels. They are skipped where there is no device.
class OnOpenCl : public testing::Test {
 protected:
  void SetUp() override {
    for (const backend_report& report : list_backends()) {
      if (report.backend == "ocl" && report.devices.empty()) GTEST_SKIP() << report.absence;
    }
    gpu = engine(engine::kind::gpu, 0);
  }

  // Runs a convolution on conv_arguments, and gives dst.
  static std::vector<float> result_of(const primitive_desc& descriptor) {
    const auto args = conv_arguments(descriptor);
    const stream queue(descriptor.get_engine());
    primitive(descriptor).execute(queue, args);
    return values_of(args.at(ANYDNN_ARG_DST));
  }

  ScopedVariable backend{"ANYDNN_BACKEND", "ocl"};
  ScopedVariable compile_once{"POCL_WORK_GROUP_SPECIALIZATION", "0"};
  ScopedVariable compile_quickly{"POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable -Dalways_inline=unused"};
  engine gpu;
};

inline const impl::ocl::Card kH100ThroughOpenCl{
    "NVIDIA H100 80GB HBM3", impl::ocl::Maker::nvidia, 90, 132, 1980, 4 << 20, 48 << 10, 1024};

// It plans like the real one, and does nothing else.
class DescribedDevice final : public impl::Device {
 public:
  DescribedDevice(impl::DeviceInfo info, const std::vector<impl::Implementation>& list)
      : Device(std::move(info)), list_(list) {}

  const std::vector<impl::Implementation>& implementations() const override { return list_; }
  const void* address_space() const override { return this; }
  impl::Storage allocate(int64_t /*bytes*/) override { refuse(); }
  void read(impl::Buffer /*from*/, void* /*to*/, int64_t /*bytes*/) override { refuse(); }
  void write(impl::Buffer /*to*/, const void* /*from*/, int64_t /*bytes*/) override { refuse(); }
  std::unique_ptr<impl::Queue> make_queue() override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw error(anydnn_runtime_error, "this device is only a description"); }
  const std::vector<impl::Implementation>& list_;
};

inline std::shared_ptr<impl::Device> described(const impl::ocl::Card& card) {
  return std::make_shared<DescribedDevice>(impl::ocl::describe_card(card), impl::ocl::implementations());
}

inline engine engine_of(engine::kind kind, std::vector<std::shared_ptr<impl::Device>> devices) {
  return engine(std::make_shared<impl::Engine>(kind, std::move(devices), impl::Settings::from_environment()));
}

}  // namespace anydnn::test
