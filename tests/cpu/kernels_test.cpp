// What batch files cannot ask of the vectorised implementations, on each instruction set that the host has.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <bit>
#include <cmath>
#include <random>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using testing::Each;
using testing::HasSubstr;

class CpuKernels : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (std::string(describe_conv(cpu_, {}).impl_info_str()).find(GetParam()) == std::string::npos) {
      GTEST_SKIP() << "this processor has no " << GetParam();
    }
  }

  // One pixel of `channels` values of 255, by 16 filters of 127.
  std::vector<int32_t> sums_of_largest_bytes(memory::dim channels, int32_t zero_point) {
    const memory::desc src({1, channels}, dt::u8, tag::ab);
    const memory::desc weights({16, channels}, dt::s8, tag::ab);
    const memory::desc dst({1, 16}, dt::s32, tag::ab);
    primitive_attr attr;
    attr.set_zero_points_mask(ANYDNN_ARG_SRC, 0);
    const inner_product_forward::primitive_desc chosen(cpu_, prop_kind::forward_inference, src, weights, dst, attr);
    EXPECT_THAT(chosen.impl_info_str(), HasSubstr("gemm"));
    std::vector<int32_t> sums(16);
    inner_product_forward(chosen).execute(
        stream_, {{ANYDNN_ARG_SRC, make_memory(src, cpu_, std::vector<float>(channels, 255))},
                  {ANYDNN_ARG_WEIGHTS, make_memory(weights, cpu_, std::vector<float>(16 * channels, 127))},
                  {ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_SRC, memory({{1}, dt::s32, tag::a}, cpu_, &zero_point)},
                  {ANYDNN_ARG_DST, memory(dst, cpu_, sums.data())}});
    stream_.wait();
    return sums;
  }

  std::vector<float> apply(algorithm alg, std::vector<float> values) {
    const memory::desc desc({std::ssize(values)}, dt::f32, tag::a);
    const memory in_place(desc, cpu_, values.data());
    eltwise_forward({cpu_, prop_kind::forward_inference, alg, desc, desc, 1.F, 0.F})
        .execute(stream_, {{ANYDNN_ARG_SRC, in_place}, {ANYDNN_ARG_DST, in_place}});
    stream_.wait();
    return values;
  }

  ScopedVariable cap_{"ANYDNN_MAX_CPU_ISA", GetParam()};
  engine cpu_{engine::kind::cpu, 0};
  stream stream_{cpu_};
};

INSTANTIATE_TEST_SUITE_P(Isa, CpuKernels, testing::Values("scalar", "neon", "avx2", "avx512"),
                         [](const auto& instance) { return instance.param; });

TEST_P(CpuKernels, DepthwiseCountsEveryLineOfAnImageThatBroadcasts) {
  const memory::desc src({1, 32, 3, 3}, dt::f32, {32, 1, 0, 0});
  const memory::desc weights({32, 1, 1, 3, 3}, dt::f32, tag::goihw);
  const memory::desc dst({1, 32, 3, 3}, dt::f32, tag::nhwc);
  const convolution_forward::primitive_desc chosen(cpu_, prop_kind::forward_inference, algorithm::convolution_direct,
                                                   src, weights, dst, {1, 1}, {1, 1}, {1, 1});
  EXPECT_THAT(chosen.impl_info_str(), HasSubstr("depthwise"));
  std::vector<float> ones(size_t{32} * 9, 1);
  std::vector<float> sums(ones.size(), NAN);
  convolution_forward(chosen).execute(stream_, {{ANYDNN_ARG_SRC, memory(src, cpu_, ones.data())},
                                                {ANYDNN_ARG_WEIGHTS, memory(weights, cpu_, ones.data())},
                                                {ANYDNN_ARG_DST, memory(dst, cpu_, sums.data())}});
  stream_.wait();
  const std::array<float, 9> taps_inside{4, 6, 4, 6, 9, 6, 4, 6, 4};
  for (size_t i = 0; i < sums.size(); ++i) EXPECT_EQ(sums[i], taps_inside.at(i / 32)) << i;
}

TEST_P(CpuKernels, IntegerSumsNeitherSaturateNorRound) {
  EXPECT_THAT(sums_of_largest_bytes(4, 0), Each(129540));
  EXPECT_THAT(sums_of_largest_bytes(4001, 0), Each(4001 * 255 * 127));
}

// On AVX2 these go through 16 bits, which only some pairs of weights would overflow.
TEST_P(CpuKernels, BytesOfEverySizeSumExactly) {
  std::mt19937 random(1);
  for (const memory::dim ic : {3, 8, 64, 1100}) {
    const memory::dim oc = 21;
    const convolution_forward::primitive_desc chosen(cpu_, prop_kind::forward_inference, algorithm::convolution_direct,
                                                     {{1, ic, 3}, dt::u8, tag::any}, {{oc, ic, 3}, dt::s8, tag::any},
                                                     {{1, oc, 1}, dt::s32, tag::abc}, {1}, {0}, {0});
    ASSERT_THAT(chosen.impl_info_str(), HasSubstr("gemm"));
    std::vector<float> src(ic * 3);
    std::vector<float> weights(oc * ic * 3);
    std::vector<int32_t> expected(oc);
    for (float& value : src) value = 255 - random() % 8;
    for (size_t i = 0; i < weights.size(); ++i) {
      const bool is_large = i % src.size() / 12 % 3 == 0;
      weights[i] = is_large ? std::array{-128, 127, -65, 64, 65}[random() % 5] : static_cast<int>(random() % 129) - 64;
      expected[i / src.size()] += static_cast<int32_t>(weights[i] * src[i % src.size()]);
    }
    std::vector<int32_t> sums(oc);
    convolution_forward(chosen).execute(stream_,
                                        {{ANYDNN_ARG_SRC, make_memory(chosen.src_desc(), cpu_, src)},
                                         {ANYDNN_ARG_WEIGHTS, make_memory(chosen.weights_desc(), cpu_, weights)},
                                         {ANYDNN_ARG_DST, memory(chosen.dst_desc(), cpu_, sums.data())}});
    stream_.wait();
    EXPECT_EQ(sums, expected) << ic << " channels";
  }
}

TEST_P(CpuKernels, ZeroPointsBeyondSixteenBitsStayExact) {
  EXPECT_THAT(sums_of_largest_bytes(4, -30000), Each(4 * 30255 * 127));
  EXPECT_THAT(sums_of_largest_bytes(4, -100000), Each(4 * 100255 * 127));
}

TEST_P(CpuKernels, ActivationsAreAccurateAtEveryMagnitude) {
  std::vector<float> xs;
  for (uint32_t bits = 1; bits < 0x7f800000; bits += 0x1f3a7) {
    xs.insert(xs.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  const std::vector<std::pair<algorithm, double (*)(double)>> functions{
      {algorithm::eltwise_exp, [](double x) { return std::exp(x); }},
      {algorithm::eltwise_log, [](double x) { return std::log(x); }},
      {algorithm::eltwise_tanh, [](double x) { return std::tanh(x); }},
      {algorithm::eltwise_elu, [](double x) { return x > 0 ? x : std::expm1(x); }},
      {algorithm::eltwise_logistic, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {algorithm::eltwise_soft_relu, [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }},
      {algorithm::eltwise_mish, [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
      {algorithm::eltwise_gelu_erf, [](double x) { return x * std::erfc(-x / std::sqrt(2.)) / 2; }}};
  for (const auto& [alg, exact] : functions) {
    const std::vector<float> ys = apply(alg, xs);
    for (size_t i = 0; i < xs.size(); ++i) {
      const auto expected = static_cast<float>(exact(xs[i]));
      // The tail of gelu is the exponential of a rounded square.
      const double tail = alg == algorithm::eltwise_gelu_erf && xs[i] < 0 ? 1e-7 * std::min(xs[i] * xs[i], 200.F) : 0;
      const bool agrees = std::isfinite(expected)
                              ? std::fabs(ys[i] - expected) <= (1e-6 + tail) * std::fabs(expected) + 1e-35
                          : std::isnan(expected) ? std::isnan(ys[i])
                                                 : ys[i] == expected;
      ASSERT_TRUE(agrees) << "algorithm " << static_cast<int>(alg) << " of " << xs[i] << " is " << ys[i] << ", not "
                          << expected;
    }
  }
}

TEST_P(CpuKernels, ScratchpadDoesNotGrowWithTheBatch) {
  primitive_attr attr;
  attr.set_scratchpad_mode(scratchpad_mode::user);
  const size_t threads = tbb::info::default_concurrency();
  for (const algorithm alg : {algorithm::convolution_direct, algorithm::convolution_winograd}) {
    for (const memory::dim batch : {1, 64, 4096}) {
      const ConvShape shape{.batch = batch, .ic = 64, .size = 56, .oc = 64, .type = dt::f16, .alg = alg};
      EXPECT_LT(describe_conv(cpu_, shape, attr).scratchpad_desc().get_size(), threads * (4 << 20));
    }
  }
}

TEST_P(CpuKernels, ArenasOfAnyWidthGiveTheSameBits) {
  const int wide = 4 * tbb::info::default_concurrency();
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, wide);
  for (const algorithm alg : {algorithm::convolution_direct, algorithm::convolution_winograd}) {
    const auto chosen = describe_conv(cpu_, {.batch = 4, .ic = 24, .size = 30, .oc = 40, .alg = alg});
    const convolution_forward convolution(chosen);
    auto arguments = conv_arguments(chosen);
    std::vector<float> thirds = pattern(chosen.src_desc());
    for (float& value : thirds) value /= 3;  // so that the order of additions shows
    arguments[ANYDNN_ARG_SRC] = make_memory(chosen.src_desc(), cpu_, thirds);
    const auto run_on = [&](int threads) {
      arguments[ANYDNN_ARG_DST] = make_memory(chosen.dst_desc(), cpu_, pattern(chosen.dst_desc(), threads));
      tbb::task_arena(threads).execute([&] { convolution.execute(stream_, arguments); });
      return values_of(arguments[ANYDNN_ARG_DST]);
    };
    EXPECT_EQ(run_on(1), run_on(wide));
  }
}

TEST_P(CpuKernels, AutoTakesWinogradWhereItPays) {
  const auto name = [&](memory::dim ic, algorithm alg) {
    return std::string(describe_conv(cpu_, {.batch = 8, .ic = ic, .size = 56, .oc = 128, .alg = alg}).impl_info_str());
  };
  EXPECT_THAT(name(128, algorithm::convolution_auto), HasSubstr("winograd"));
  EXPECT_THAT(name(128, algorithm::convolution_direct), HasSubstr("gemm"));
  EXPECT_THAT(name(1, algorithm::convolution_auto), HasSubstr("gemm"));
}

}  // namespace
}  // namespace anydnn::test
