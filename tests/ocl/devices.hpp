// The real OpenCL device.
#pragma once

#include "support/described_devices.hpp"
#include "support/support.hpp"

namespace anydnn::test {

// For tests that run kernels. They are skipped where there is no device.
class OnOpenCl : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string absence = absence_of("ocl"); !absence.empty()) GTEST_SKIP() << absence;
    gpu = engine(engine::kind::gpu, 0);
  }

  // Runs a convolution on conv_arguments, and gives dst.
  static std::vector<float> result_of(const primitive_desc& descriptor) {
    const auto args = conv_arguments(descriptor);
    stream queue(descriptor.get_engine());
    primitive(descriptor).execute(queue, args);
    queue.wait();
    return values_of(args.at(ANYDNN_ARG_DST));
  }

  BackendScope backend{"ocl"};
  engine gpu;
};

}  // namespace anydnn::test
