// Counts the distinct kernels of sweeps over sizes on described GPUs, so that no size slips into a kernel's source.
#include "support/described_devices.hpp"
#include "support/sample_problems.hpp"

namespace anydnn::test {
namespace {

using Describe = std::function<primitive_desc(const engine&, memory::dim)>;

// Returns the most kernels that any of the described GPUs builds for the sizes from 1 to 2,048.
int kernels_of_sweep(const Describe& describe) {
  std::vector<std::shared_ptr<impl::Device>> devices;
#ifdef ANYDNN_WITH_CUDA
  devices.push_back(described(kH100));
#endif
#ifdef ANYDNN_WITH_OCL
  devices.push_back(described(kH100ThroughOpenCl));
#endif
  int most = 0;
  for (const std::shared_ptr<impl::Device>& device : devices) {
    const engine eng = engine_of(engine::kind::gpu, {device});
    for (memory::dim size = 1; size <= 2048; size += 1 + size / 12)
      primitive(describe(eng, size)).wait_until_compiled();
    most = std::max(most, static_cast<DescribedDevice&>(*device).programs());
  }
  return most;
}

class KernelCount : public testing::Test {
  void SetUp() override {
#if !defined(ANYDNN_WITH_CUDA) && !defined(ANYDNN_WITH_OCL)
    GTEST_SKIP() << "the library was built without a GPU backend";
#endif
  }
  ScopedVariable no_disk_{"ANYDNN_CACHE_DIR", "off"};
};

TEST_F(KernelCount, DecodingWithAGrowingCacheNeedsFewKernels) {
  const int count = kernels_of_sweep([](const engine& eng, memory::dim length) -> primitive_desc {
    const memory::desc query({1, 12, 1, 64}, dt::f16, tag::acbd);
    const memory::desc cache({1, 12, length, 64}, dt::f16, tag::abcd);
    return sdpa_forward::primitive_desc(eng, prop_kind::forward_inference, query, cache, cache, query);
  });
  EXPECT_THAT(count, testing::AllOf(testing::Ge(1), testing::Le(5)));
}

TEST_F(KernelCount, SequencesOfAnyLengthNeedFewKernels) {
  const int count = kernels_of_sweep([](const engine& eng, memory::dim steps) -> primitive_desc {
    const memory::desc sequence({steps, 8, 256}, dt::f16, tag::tnc);
    const memory::desc weights({2, 1, 256, 4, 256}, dt::f16, tag::ldigo);
    return lstm_forward::primitive_desc(eng, prop_kind::forward_inference, rnn_direction::unidirectional_left2right,
                                        sequence, {}, {}, weights, weights, {}, sequence, {}, {});
  });
  // The product of all steps' inputs has a tiling for each class of lengths.
  EXPECT_THAT(count, testing::AllOf(testing::Ge(1), testing::Le(10)));
}

TEST_F(KernelCount, ImagesOfAnySizeNeedFewKernels) {
  // These are the first of image_steps. The others are made of elementwise kernels.
  const std::vector<int> limits{8, 8, 3, 3, 2, 6};
  for (size_t step = 0; step < limits.size(); ++step) {
    const int count =
        kernels_of_sweep([&](const engine& eng, memory::dim side) { return image_steps(eng, side).at(step); });
    EXPECT_THAT(count, testing::AllOf(testing::Ge(1), testing::Le(limits[step]))) << "step " << step;
  }
}

TEST_F(KernelCount, PromptsOfAnyLengthNeedFewKernels) {
  // These follow transformer_steps. A size of 1 is a class of its own, and attention also has several tilings.
  const std::vector<int> limits{10, 10, 2, 2, 3, 2};
  for (size_t step = 0; step < limits.size(); ++step) {
    const int count = kernels_of_sweep(
        [&](const engine& eng, memory::dim tokens) { return transformer_steps(eng, tokens).at(step); });
    EXPECT_THAT(count, testing::AllOf(testing::Ge(1), testing::Le(limits[step]))) << "step " << step;
  }
}

}  // namespace
}  // namespace anydnn::test
