// The streaming matmul is chosen where it should be, and compiles without a warning or a spilled register. No GPU is
// needed.
#include "support/offline_device.hpp"

namespace anydnn::test {
namespace {

using testing::Not;
using testing::StartsWith;

class StreamingMatmul : public testing::TestWithParam<impl::cuda::Card> {
 protected:
  void SetUp() override { skip_without_compiler_for(GetParam().arch); }

  // With a `group`, there are scales, and for integers also zero points.
  matmul::primitive_desc product(memory::dim rows, dt type, memory::dim group, tag layout = tag::any) const {
    primitive_attr attr;
    attr.set_fpmath_mode(fpmath_mode::strict, true);
    attr.set_constant_weights(true);
    if (group > 0) attr.set_scales(ANYDNN_ARG_WEIGHTS, 3, {group, 1}, dt::bf16);
    if (group > 0 && impl::is_integer(type)) attr.set_zero_points(ANYDNN_ARG_WEIGHTS, 3, {group, 1});
    return {offline.handle,
            {{rows, 4096}, dt::bf16, tag::ab},
            {{4096, 14336}, type, layout},
            {{rows, 14336}, dt::bf16, tag::ab},
            attr};
  }

  OfflineEngine offline{GetParam()};
};

TEST_P(StreamingMatmul, TakesFewRowsAndCompilesCleanly) {
  for (const matmul::primitive_desc& descriptor :
       {product(1, dt::u4, 128), product(16, dt::u4, 32, tag::ba), product(64, dt::s8, 128), product(1, dt::f8_e4m3, 0),
        product(8, dt::f4_e2m1, 16), product(1, dt::bf16, 0, tag::ba)}) {
    EXPECT_THAT(descriptor.impl_info_str(), StartsWith("cuda:streaming:"));
    EXPECT_EQ(descriptor.candidates()[0].scratchpad_bytes, 0U);
    EXPECT_NO_THROW(primitive(descriptor).wait_until_compiled());
  }
  EXPECT_EQ(offline.card->warnings(), "");
}

TEST_P(StreamingMatmul, PacksCompressedWeightsThatAreAny) {
  EXPECT_EQ(product(1, dt::u4, 128).weights_desc().get_inner_blks(), memory::dims{128});
  EXPECT_EQ(product(1, dt::bf16, 0).weights_desc(), memory::desc({4096, 14336}, dt::bf16, tag::ba));
}

TEST_P(StreamingMatmul, LeavesManyRowsToAGemmOnTheTensorCores) {
  const bool is_hopper = GetParam().arch == 90;
  EXPECT_THAT(product(2048, dt::u4, 128).impl_info_str(), StartsWith(is_hopper ? "cuda:wgmma:" : "cuda:mma:"));
  EXPECT_THAT(product(16, dt::bf16, 0, tag::ba).impl_info_str(), StartsWith("cuda:streaming:"));
  EXPECT_THAT(product(128, dt::bf16, 0, tag::ba).impl_info_str(), StartsWith(is_hopper ? "cuda:wgmma:" : "cuda:mma:"));
}

TEST_P(StreamingMatmul, LeavesOtherLayoutsAndGroupsToOthers) {
  EXPECT_THAT(product(1, dt::s8, 128, tag::ab).impl_info_str(), StartsWith("cuda:matmul_stream:"));
  EXPECT_THAT(product(1, dt::u4, 8, tag::ba).impl_info_str(), Not(StartsWith("cuda:streaming:")));
}

INSTANTIATE_TEST_SUITE_P(Cuda, StreamingMatmul, testing::Values(kA100, kRtx4090, kH100),
                         [](const auto& each) { return "sm_" + std::to_string(each.param.arch); });

}  // namespace
}  // namespace anydnn::test
