// Shapes that would leave the lanes of the usual kernels nearly empty get a kernel that suits them.
#include "support/support.hpp"

namespace anydnn::test {
namespace {

using testing::StartsWith;

class CpuChoice : public testing::Test {
 protected:
  void SetUp() override {
    if (get_effective_cpu_isa() < cpu_isa::avx2) GTEST_SKIP() << "these choices need the vectors of AVX2 or AVX-512";
  }
  static memory::desc plain(const memory::dims& sizes, dt type = dt::f32) { return {sizes, type, memory::dims()}; }
  static memory::desc any(const memory::dims& sizes) { return {sizes, dt::f32, tag::any}; }

  const engine cpu{engine::kind::cpu, 0};
};

TEST_F(CpuChoice, ManySmallDotProducts) {
  const matmul::primitive_desc product(cpu, plain({9000, 1, 128}), plain({9000, 128, 1}), plain({9000, 1, 1}));
  EXPECT_THAT(product.impl_info_str(), StartsWith("cpu:matmul_dots"));
}

TEST_F(CpuChoice, AZeroPointForEachToken) {
  primitive_attr attr;
  attr.set_zero_points_mask(ANYDNN_ARG_SRC, 0b011);
  const matmul::primitive_desc product(cpu, plain({2, 9, 64}, dt::u8), plain({1, 64, 32}, dt::s8), plain({2, 9, 32}),
                                       attr);
  EXPECT_THAT(product.impl_info_str(), StartsWith("cpu:gemm"));
}

TEST_F(CpuChoice, GroupsOfFourChannels) {
  const memory::desc image = any({1, 64, 40, 40});
  const convolution_forward::primitive_desc conv(cpu, prop_kind::forward_inference, algorithm::convolution_direct,
                                                 image, any({16, 4, 4, 3, 3}), image, {1, 1}, {1, 1}, {1, 1});
  EXPECT_THAT(conv.impl_info_str(), StartsWith("cpu:depthwise"));
}

TEST_F(CpuChoice, ADeconvolutionIntoOneChannel) {
  const deconvolution_forward::primitive_desc deconv(cpu, prop_kind::forward_inference, algorithm::deconvolution_direct,
                                                     any({1, 256, 100}), any({1, 256, 512}),
                                                     any({1, 1, 99 * 128 + 512}), {128}, {0}, {0});
  EXPECT_THAT(deconv.impl_info_str(), StartsWith("cpu:col2im"));
}

TEST_F(CpuChoice, AnAverageOverWholePlanes) {
  const pooling_forward::primitive_desc pooling(cpu, prop_kind::forward_inference,
                                                algorithm::pooling_avg_exclude_padding, plain({2, 48, 50, 50}),
                                                plain({2, 48, 1, 1}), {1, 1}, {50, 50}, {0, 0}, {0, 0}, {0, 0});
  EXPECT_THAT(pooling.impl_info_str(), StartsWith("cpu:global_pooling"));
}

}  // namespace
}  // namespace anydnn::test
