// The kernels that CUDA shares with OpenCL are chosen where they should be, and compile without a warning or a spilled
// register for a card with the newer conversions and for one without. No GPU is needed.
#include "support/offline_device.hpp"
#include "support/sample_problems.hpp"

namespace anydnn::test {
namespace {

class PortableKernels : public testing::TestWithParam<impl::cuda::Card> {
 protected:
  void SetUp() override { skip_without_compiler_for(GetParam().arch); }

  void expect_choice(const primitive_desc& descriptor, const std::string& name) const {
    EXPECT_THAT(descriptor.impl_info_str(), testing::StartsWith("cuda:" + name));
    EXPECT_NO_THROW(primitive(descriptor).wait_until_compiled()) << name;
    EXPECT_EQ(offline.card->warnings(), "") << name;
  }

  static constexpr prop_kind kTraining = prop_kind::forward_training;
  OfflineEngine offline{GetParam()};
  const engine& eng = offline.handle;
};

TEST_P(PortableKernels, Depthwise) {
  for (const auto& [taps, stride] : {std::pair<memory::dim, memory::dim>{3, 2}, {7, 1}, {31, 1}}) {
    const memory::desc src({128, 96, 56, 56}, dt::f16, tag::nhwc);
    const memory::desc weights({96, 1, 1, taps, taps}, dt::f16, tag::any);
    const memory::desc dst({128, 96, 56 / stride, 56 / stride}, dt::f16, tag::nhwc);
    const memory::dims steps{stride, stride};
    const memory::dims pad{taps / 2, taps / 2};
    const algorithm direct = algorithm::convolution_direct;
    const convolution_forward::primitive_desc forward(eng, kTraining, direct, src, weights, dst, steps, pad, pad);
    expect_choice(forward, "depthwise:");
    expect_choice(convolution_backward_data::primitive_desc(eng, direct, src, weights, dst, steps, pad, pad, forward),
                  "depthwise_backward:");
    expect_choice(
        convolution_backward_weights::primitive_desc(eng, direct, src, weights, dst, steps, pad, pad, forward),
        "depthwise_weights:");
  }
}

TEST_P(PortableKernels, ProductsInStrictF32) {
  const auto product = [&](memory::dim m, memory::dim k, memory::dim n) {
    return matmul::primitive_desc(eng, {{m, k}, dt::f32, tag::ab}, {{k, n}, dt::f32, tag::ab},
                                  {{m, n}, dt::f32, tag::ab});
  };
  expect_choice(product(4096, 4096, 4096), "matmul_tiled:128x128");
  expect_choice(product(4, 4096, 14336), "matmul_stream:");
  EXPECT_THAT(product(128, 16384, 128).impl_info_str(), testing::HasSubstr(":parallel"));
}

TEST_P(PortableKernels, CompressedWeights) {
  primitive_attr attr;
  attr.set_fpmath_mode(fpmath_mode::strict, true);
  attr.set_constant_weights(true);
  attr.set_scales(ANYDNN_ARG_WEIGHTS, 3, {128, 1}, dt::bf16);
  for (const auto& [rows, type, layout] : {std::tuple<memory::dim, dt, tag>{1, dt::u4, tag::ba},
                                           {4, dt::s8, tag::ab},
                                           {16, dt::f8_e4m3, tag::ba},
                                           {2048, dt::f4_e2m1, tag::ba}}) {
    const memory::desc activations({rows, 4096}, dt::bf16, tag::ab);
    const bool has_own_kernel = GetParam().arch >= 80 && layout == tag::ba;
    expect_choice(matmul::primitive_desc(eng, activations, {{4096, 4096}, type, layout}, activations, attr),
                  rows <= 16 && !has_own_kernel ? "matmul_stream:" : "");
  }
}

TEST_P(PortableKernels, Training) {
  const auto flags = normalization_flags::use_scale | normalization_flags::use_shift;
  const memory::desc image({32, 64, 28, 28}, dt::bf16, tag::nhwc);
  const batch_normalization_forward::primitive_desc batch(eng, kTraining, image, image, 1e-5F, flags);
  expect_choice(batch, "batch_normalization");
  expect_choice(
      batch_normalization_backward::primitive_desc(eng, prop_kind::backward, image, image, image, 1e-5F, flags, batch),
      "batch_normalization");
  const memory::desc pooled({32, 64, 14, 14}, dt::bf16, tag::nhwc);
  const algorithm maximum = algorithm::pooling_max;
  const pooling_forward::primitive_desc pool(eng, kTraining, maximum, image, pooled, {2, 2}, {3, 3}, {0, 0}, {1, 1},
                                             {1, 1});
  expect_choice(
      pooling_backward::primitive_desc(eng, maximum, image, pooled, {2, 2}, {3, 3}, {0, 0}, {1, 1}, {1, 1}, pool),
      "pooling_backward");

  for (const memory::dim length : {768, 8192, 16384}) {
    const memory::desc rows({4096, length}, dt::f16, tag::ab);
    const layer_normalization_forward::primitive_desc layer(eng, kTraining, rows, rows, 1e-5F, flags);
    expect_choice(layer, "layer_normalization");
    expect_choice(
        layer_normalization_backward::primitive_desc(eng, prop_kind::backward, rows, rows, rows, 1e-5F, flags, layer),
        "layer_normalization");
  }
}

TEST_P(PortableKernels, Attention) {
  // On most cards, the kernels for the tensor cores rank first.
  const auto best_portable = [](primitive_desc descriptor) {
    while (std::string(descriptor.impl_info_str()).find("mma") != std::string::npos && descriptor.next_impl()) continue;
    return descriptor;
  };
  for (const auto& [queries, size] : {std::pair<memory::dim, memory::dim>{1, 128}, {2048, 64}, {2048, 512}}) {
    const memory::desc heads({1, 32, queries, size}, dt::bf16, tag::acbd);
    const memory::desc shared({1, 8, 2048, size}, dt::bf16, tag::acbd);
    const sdpa_forward::primitive_desc forward(eng, kTraining, heads, shared, shared, heads,
                                               sdpa_options().set_causal(diagonal::bottom_right));
    const primitive_desc tiled = best_portable(forward);
    EXPECT_EQ(std::string(tiled.impl_info_str()).ends_with(":split"), queries == 1) << tiled.impl_info_str();
    expect_choice(tiled, "sdpa_tiled:");
    if (queries == 1) continue;
    expect_choice(best_portable(sdpa_backward::primitive_desc(eng, heads, shared, shared, heads, forward)),
                  "sdpa_backward_tiled:");
  }
}

TEST_P(PortableKernels, SmallPrimitives) {
  for (const primitive_desc& step : image_steps(eng, 256)) expect_choice(step, "");
}

TEST_P(PortableKernels, RecurrentCells) {
  const memory::desc sequence({50, 8, 1024}, dt::f16, tag::tnc);
  const memory::desc weights({1, 1, 1024, 4, 1024}, dt::f16, tag::ldigo);
  expect_choice(lstm_forward::primitive_desc(eng, kTraining, rnn_direction::unidirectional_left2right, sequence, {}, {},
                                             weights, weights, {}, sequence, {}, {}),
                "nested_rnn");
}

INSTANTIATE_TEST_SUITE_P(Cuda, PortableKernels, testing::Values(kT4, kH100),
                         [](const auto& each) { return "sm_" + std::to_string(each.param.arch); });

}  // namespace
}  // namespace anydnn::test
