// Counts the distinct kernels of sweeps over sizes on described GPUs, so that no size slips into a kernel's source.
#include "support/described_devices.hpp"
#include "support/sample_problems.hpp"

namespace anydnn::test {
namespace {

using Describe = std::function<primitive_desc(const engine&, memory::dim)>;

// Returns the most kernels that any of the described GPUs builds for the primitives that `sweep` makes on it.
int most_kernels(const std::function<void(const engine&)>& sweep) {
  std::vector<std::shared_ptr<impl::Device>> devices;
#ifdef ANYDNN_WITH_CUDA
  devices.push_back(described(kH100));
#endif
#ifdef ANYDNN_WITH_OCL
  devices.push_back(described(kH100ThroughOpenCl));
#endif
  int most = 0;
  for (const std::shared_ptr<impl::Device>& device : devices) {
    sweep(engine_of(engine::kind::gpu, {device}));
    most = std::max(most, static_cast<DescribedDevice&>(*device).programs());
  }
  return most;
}

void build(const primitive_desc& descriptor) { primitive(descriptor).wait_until_compiled(); }

// Does the same for the sizes from 1 to 2,048.
int kernels_of_sweep(const Describe& describe) {
  return most_kernels([&](const engine& eng) {
    for (memory::dim size = 1; size <= 2048; size += 1 + size / 12) build(describe(eng, size));
  });
}

auto between_1_and(int limit) { return testing::AllOf(testing::Ge(1), testing::Le(limit)); }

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
  EXPECT_THAT(count, between_1_and(5));
}

TEST_F(KernelCount, DecodingWithTwoMatmulsAndASoftmaxNeedsFewKernels) {
  const int count = most_kernels([](const engine& eng) {
    const memory::desc query({12, 1, 64}, dt::f16, tag::abc);
    for (memory::dim length = 1; length <= 2048; ++length) {
      const memory::desc scores({12, 1, length}, dt::f16, tag::abc);
      build(matmul::primitive_desc(eng, query, {{12, 64, length}, dt::f16, tag::acb}, scores));
      build(softmax_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::softmax_accurate, scores,
                                            scores, 2));
      build(matmul::primitive_desc(eng, scores, {{12, length, 64}, dt::f16, tag::abc}, query));
    }
  });
  EXPECT_THAT(count, between_1_and(25));
}

TEST_F(KernelCount, ResNet50At65ImageSizesNeedsFewKernels) {
  for (const memory::dim batch : {1, 128}) {
    const int count = most_kernels([&](const engine& eng) {
      const auto layer = [&](memory::dim ic, memory::dim size, memory::dim oc, memory::dim kernel, memory::dim stride) {
        build(describe_conv(eng, {.batch = batch,
                                  .ic = ic,
                                  .size = size,
                                  .oc = oc,
                                  .kernel = kernel,
                                  .stride = stride,
                                  .pad = kernel / 2,
                                  .type = dt::f16}));
      };
      for (memory::dim side = 128; side <= 640; side += 8) {
        layer(3, side, 64, 7, 2);
        for (memory::dim width = 64, ic = 64, size = side / 4; width <= 512; ic = 4 * width, width *= 2) {
          const memory::dim stride = width == 64 ? 1 : 2;
          layer(ic, size, width, 1, 1);
          layer(width, size, width, 3, stride);
          layer(ic, size, 4 * width, 1, stride);
          size = (size + stride - 1) / stride;
          layer(width, size, 4 * width, 1, 1);
          layer(4 * width, size, width, 1, 1);
          layer(width, size, width, 3, 1);
        }
      }
    });
    EXPECT_THAT(count, between_1_and(50)) << "at batch " << batch;
  }
}

// A size or a stride in a kernel's source would make each of these sizes a kernel of its own.
TEST_F(KernelCount, EveryImplementationServesImagesOfOneClassWithTheSameKernels) {
  const auto forward = prop_kind::forward_training;
  const auto steps = [&](const engine& eng, memory::dim side) {
    const memory::desc image({8, 32, side, side}, dt::f16, tag::nhwc);
    const memory::desc planes({8, 32, side, side}, dt::f16, tag::nchw);
    const memory::desc half({8, 32, side / 2, side / 2}, dt::f16, tag::nhwc);
    const memory::desc pixel({8, 32, 1, 1}, dt::f16, tag::nhwc);
    const memory::desc rows({8 * side, 32}, dt::f16, tag::ab);
    std::vector<primitive_desc> all{
        describe_conv(eng, {.batch = 8, .ic = 32, .size = side, .oc = 32, .alg = algorithm::convolution_winograd}),
        describe_conv(eng, {.batch = 8, .ic = 32, .size = side, .oc = 32, .type = dt::s8}),
        reorder::primitive_desc(eng, image, eng, planes),
        eltwise_forward::primitive_desc(eng, forward, algorithm::eltwise_tanh, image, image, 0.F, 0.F),
        binary::primitive_desc(eng, algorithm::binary_mul, planes, pixel, planes),
        softmax_forward::primitive_desc(eng, forward, algorithm::softmax_accurate, image, image, 1),
        batch_normalization_forward::primitive_desc(eng, forward, image, image, 1e-5F, normalization_flags::none),
        layer_normalization_forward::primitive_desc(eng, forward, rows, rows, 1e-5F, normalization_flags::none)};
    for (const auto& [dst, kernel] : {std::pair(half, memory::dim{2}), {pixel, side}}) {
      const pooling_forward::primitive_desc pooling(eng, forward, algorithm::pooling_max, image, dst, {kernel, kernel},
                                                    {kernel, kernel}, {0, 0}, {0, 0}, {0, 0});
      all.push_back(pooling);
      all.push_back(pooling_backward::primitive_desc(eng, algorithm::pooling_max, image, dst, {kernel, kernel},
                                                     {kernel, kernel}, {0, 0}, {0, 0}, {0, 0}, pooling));
    }
    for (const auto& [ic, groups] : {std::pair<memory::dim, memory::dim>(32, 1), {3, 1}, {32, 32}}) {
      const memory::desc src({8, ic, side, side}, dt::f16, tag::nhwc);
      const memory::desc weights({groups, 32 / groups, ic / groups, 3, 3}, dt::f16, tag::any);
      const auto direct = algorithm::convolution_direct;
      const convolution_forward::primitive_desc conv(eng, forward, direct, src, weights, half, {2, 2}, {1, 1}, {1, 1});
      all.push_back(conv);
      all.push_back(
          convolution_backward_data::primitive_desc(eng, direct, src, weights, half, {2, 2}, {1, 1}, {1, 1}, conv));
      all.push_back(
          convolution_backward_weights::primitive_desc(eng, direct, src, weights, half, {2, 2}, {1, 1}, {1, 1}, conv));
    }
    return all;
  };
  // Both sides are multiples of every tile and strip, and make long sums. Every candidate is built, and the larger
  // side may bring a few more of those.
  for (size_t step = 0; step < steps(engine(engine::kind::cpu, 0), 6).size(); ++step) {
    const auto kernels = [&](const std::vector<memory::dim>& sides) {
      return most_kernels([&](const engine& eng) {
        for (const memory::dim side : sides) {
          primitive_desc descriptor = steps(eng, side).at(step);
          do build(descriptor);
          while (descriptor.next_impl());
        }
      });
    };
    const int one_size = kernels({1344});
    EXPECT_THAT(kernels({1344, 2016}), between_1_and(one_size + one_size / 8)) << "step " << step;
  }
}

TEST_F(KernelCount, SequencesOfAnyLengthNeedFewKernels) {
  const int count = kernels_of_sweep([](const engine& eng, memory::dim steps) -> primitive_desc {
    const memory::desc sequence({steps, 8, 256}, dt::f16, tag::tnc);
    const memory::desc weights({2, 1, 256, 4, 256}, dt::f16, tag::ldigo);
    return lstm_forward::primitive_desc(eng, prop_kind::forward_inference, rnn_direction::unidirectional_left2right,
                                        sequence, {}, {}, weights, weights, {}, sequence, {}, {});
  });
  // The product of all steps' inputs has a tiling for each class of lengths.
  EXPECT_THAT(count, between_1_and(12));
}

TEST_F(KernelCount, ImagesOfAnySizeNeedFewKernels) {
  // These are the first of image_steps. The others are made of elementwise kernels.
  const std::vector<int> limits{8, 9, 3, 3, 2, 6};
  for (size_t step = 0; step < limits.size(); ++step) {
    const int count =
        kernels_of_sweep([&](const engine& eng, memory::dim side) { return image_steps(eng, side).at(step); });
    EXPECT_THAT(count, between_1_and(limits[step])) << "step " << step;
  }
}

TEST_F(KernelCount, PromptsOfAnyLengthNeedFewKernels) {
  // These follow transformer_steps. A size of 1 is a class of its own, and attention also has several tilings.
  const std::vector<int> limits{10, 10, 2, 2, 3, 3};
  for (size_t step = 0; step < limits.size(); ++step) {
    const int count = kernels_of_sweep(
        [&](const engine& eng, memory::dim tokens) { return transformer_steps(eng, tokens).at(step); });
    EXPECT_THAT(count, between_1_and(limits[step])) << "step " << step;
  }
}

}  // namespace
}  // namespace anydnn::test
