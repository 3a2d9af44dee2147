// What would be chosen on cards that need not be present.
#include "gpu/cuda/runtime/occupancy.hpp"
#include "support/offline_device.hpp"

namespace anydnn::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

std::string choice(const impl::cuda::Card& card, const ConvShape& shape, const primitive_attr& attr = {}) {
  return describe_conv(OfflineEngine(card).handle, shape, attr).impl_info_str();
}

std::string reason(const primitive_desc& descriptor, const std::string& name) {
  for (const candidate& c : descriptor.candidates()) {
    if (c.name == name) return c.reason;
  }
  return "not declined";
}

constexpr ConvShape kLayer{.batch = 128, .ic = 256, .size = 14, .oc = 256, .type = dt::f16};
constexpr ConvShape kStem{
    .batch = 128, .ic = 3, .size = 224, .oc = 64, .kernel = 7, .stride = 2, .pad = 3, .type = dt::f16};

template <class Field, class Value>
ConvShape with(ConvShape shape, Field ConvShape::*field, Value value) {
  shape.*field = value;
  return shape;
}

TEST(CudaPlanning, ASpreadGridLeavesEachSmRoomForItsShareAlone) {
  const impl::DeviceInfo h100 = impl::cuda::describe_card(kH100);
  constexpr int kOwnBytes = 32 << 10;
  for (const auto& [blocks, share] : {std::pair(88, 1), {132, 1}, {133, 2}, {468, 4}}) {
    const int bytes = impl::cuda::shared_bytes_to_spread(kOwnBytes, blocks, h100, 4);
    EXPECT_EQ(impl::cuda::blocks_that_fit(bytes, h100), share) << blocks;
  }
  EXPECT_EQ(impl::cuda::shared_bytes_to_spread(kOwnBytes, 133, h100, 1), kOwnBytes);
  EXPECT_EQ(impl::cuda::shared_bytes_to_spread(kOwnBytes, 88, impl::cuda::describe_card(kA100), 4), kOwnBytes);
}

TEST(CudaPlanning, HopperFillsTheCardAtEveryBatch) {
  EXPECT_THAT(choice(kH100, kLayer), ContainsRegex("cuda:wgmma:(128|192)x128:"));
  EXPECT_THAT(choice(kH100, with(kLayer, &ConvShape::batch, 1)), HasSubstr("wgmma:64x64:split"));
  EXPECT_THAT(choice(kH100, {.batch = 1, .ic = 64, .size = 56, .oc = 64, .type = dt::bf16}),
              HasSubstr("wgmma:64x64:single"));
  EXPECT_EQ(choice(kH100, kStem), "cuda:patch:16x16x64:warpgroup");
  EXPECT_EQ(choice(kH100, with(kStem, &ConvShape::batch, 1)), "cuda:patch:8x16x64:warpgroup");
}

TEST(CudaPlanning, NarrowLayersShareTheirPixelsAndSmallDeepOnesAreSplit) {
  EXPECT_THAT(choice(kH100, {.batch = 128, .ic = 64, .size = 56, .oc = 64, .type = dt::f16}), HasSubstr(":shifted"));
  EXPECT_THAT(choice(kH100, {.batch = 2, .ic = 2048, .size = 10, .oc = 1536, .type = dt::f16}), HasSubstr(":parallel"));
}

TEST(CudaPlanning, WeightsForInferenceStartEachTapAtALineOfTheCache) {
  const auto descriptor = describe_conv(OfflineEngine(kH100).handle, with(kLayer, &ConvShape::ic, 72));
  EXPECT_EQ(descriptor.weights_desc().get_strides(), (memory::dims{9 * 128, 1, 3 * 128, 128}));
  EXPECT_EQ(descriptor.candidates()[0].scratchpad_bytes, 0U);
}

TEST(CudaPlanning, OtherCardsGetWhatTheyHave) {
  EXPECT_THAT(choice(kA100, kLayer), StartsWith("cuda:mma:128x128"));
  EXPECT_EQ(choice(kA100, kStem), "cuda:patch:8x16x64");
  EXPECT_THAT(choice(kRtx5090, kLayer), StartsWith("cuda:mma"));
  EXPECT_THAT(choice(kT4, kLayer), StartsWith("cuda:conv_tiled"));
  EXPECT_EQ(reason(describe_conv(OfflineEngine(kA100).handle, kLayer), "cuda:wgmma"),
            "the card is sm_80; it needs sm_90");
}

TEST(CudaPlanning, Tf32NeedsTheAttribute) {
  primitive_attr tf32;
  tf32.set_fpmath_mode(fpmath_mode::tf32);
  EXPECT_THAT(choice(kH100, with(kLayer, &ConvShape::type, dt::f32)), StartsWith("cuda:conv_tiled"));
  EXPECT_THAT(choice(kH100, with(kLayer, &ConvShape::type, dt::f32), tf32), StartsWith("cuda:wgmma"));
  EXPECT_THAT(choice(kH100, with(kStem, &ConvShape::type, dt::f32), tf32), ContainsRegex("cuda:wgmma.*stem"));
}

TEST(CudaPlanning, NoOrdinaryLayoutFallsToTheAnyShapeKernel) {
  for (const impl::cuda::Card& card : {kH100, kA100}) {
    for (const tag layout : {tag::nchw, tag::nhwc, tag::nChw16c, tag::chwn}) {
      for (const int channels : {256, 255}) {
        const ConvShape shape{.batch = 32,
                              .ic = channels,
                              .size = 14,
                              .oc = channels,
                              .type = dt::f16,
                              .layout = layout,
                              .weights_layout = tag::oihw};
        EXPECT_THAT(choice(card, shape), ContainsRegex("cuda:w?g?mma"));
        EXPECT_THAT(choice(card, with(shape, &ConvShape::type, dt::f32)), StartsWith("cuda:conv_tiled"));
      }
    }
  }
}

TEST(CudaPlanning, ChannelsLastNeedsNoScratchpadAndTheLimitRulesOutCopies) {
  EXPECT_EQ(describe_conv(OfflineEngine(kH100).handle, kLayer).candidates()[0].scratchpad_bytes, 0U);
  primitive_attr frugal;
  frugal.set_scratchpad_limit(0);
  EXPECT_THAT(choice(kH100, with(kLayer, &ConvShape::layout, tag::nchw), frugal), StartsWith("cuda:conv_tiled"));
}

TEST(CudaPlanning, LimitsOfTheCopyEngineAreNamed) {
  const auto descriptor = describe_conv(OfflineEngine(kH100).handle,
                                        {.batch = 64, .ic = 64, .size = 90, .oc = 64, .stride = 9, .type = dt::f16});
  EXPECT_EQ(reason(descriptor, "cuda:wgmma"), "the stride is 9; TMA's limit is 8");
  EXPECT_THAT(descriptor.impl_info_str(), StartsWith("cuda:mma"));
}

matmul::primitive_desc describe_matmul(const impl::cuda::Card& card, memory::dim m, memory::dim k, memory::dim n,
                                       const primitive_attr& attr = {}) {
  const auto matrix = [](memory::dim rows, memory::dim columns) {
    return memory::desc({rows, columns}, dt::bf16, tag::ab);
  };
  return {OfflineEngine(card).handle, matrix(m, k), matrix(k, n), matrix(m, n), attr};
}

TEST(CudaPlanning, ADeepProductIsSplitAsTheAttributesSay) {
  for (const impl::cuda::Card& card : {kH100, kA100, kT4}) {
    const auto split = [&](split_k_kind kind, int count, size_t limit = SIZE_MAX) -> std::string {
      primitive_attr attr;
      attr.set_split_k(kind, count);
      attr.set_scratchpad_limit(limit);
      return describe_matmul(card, 128, 16384, 128, attr).impl_info_str();
    };
    EXPECT_THAT(split(split_k_kind::any, 0), ContainsRegex(":(split|parallel)"));
    EXPECT_THAT(split(split_k_kind::any, 1), testing::Not(ContainsRegex(":(split|parallel|serial)")));
    EXPECT_THAT(split(split_k_kind::serial, 3), HasSubstr(":serial3"));
    EXPECT_THAT(split(split_k_kind::parallel, 5), HasSubstr(":parallel5"));
    EXPECT_THAT(split(split_k_kind::any, 5, 100 << 10), HasSubstr(":serial5"));
  }
}

TEST(CudaPlanning, ADualProductNeedsNoScratchpad) {
  for (const memory::dim rows : {16, 512, 4096}) {
    const dual_branch branch{{{4096, 14336}, dt::bf16, tag::ab}};
    const dual_matmul::primitive_desc descriptor(OfflineEngine(kH100).handle, {{rows, 4096}, dt::bf16, tag::ab}, branch,
                                                 branch, {{rows, 14336}, dt::bf16, tag::ab});
    EXPECT_THAT(descriptor.impl_info_str(), StartsWith("cuda:wgmma"));
    EXPECT_EQ(descriptor.candidates()[0].scratchpad_bytes, 0U);
  }
}

TEST(CudaPlanning, MoreChannelsThanAGridHoldsAreDeclined) {
  const OfflineEngine h100(kH100);
  const memory::desc image({1, memory::dim{1} << 32, 2}, dt::f32, tag::abc);
  const auto describe = [&] {
    batch_normalization_forward::primitive_desc(h100.handle, prop_kind::forward_training, image, image, 1,
                                                normalization_flags::none);
  };
  EXPECT_TRUE(fails(describe, anydnn_unimplemented, {"4294967296 channels", "2^31 - 1"}));
}

TEST(CudaPlanning, WhatNothingTakesListsEveryReason) {
  EXPECT_TRUE(fails([] { choice(kH100, with(kLayer, &ConvShape::type, dt::f64)); }, anydnn_unimplemented,
                    {"cuda:wgmma: ANYDNN_ARG_SRC is f64", "cuda:conv_direct"}));
  const ConvShape strided = with(with(kLayer, &ConvShape::alg, algorithm::convolution_winograd), &ConvShape::stride, 2);
  EXPECT_TRUE(fails([&] { choice(kH100, strided); }, anydnn_unimplemented,
                    {"cuda:mma", "cuda:winograd_fused:m4: the strides are 2x2"}));
}

TEST(CudaPlanning, WinogradServesStrictF32WhereItIsPermitted) {
  const ConvShape automatic = with(kLayer, &ConvShape::alg, algorithm::convolution_auto);
  EXPECT_THAT(choice(kH100, with(automatic, &ConvShape::type, dt::f32)), testing::StartsWith("cuda:winograd"));
  EXPECT_THAT(choice(kH100, automatic), testing::StartsWith("cuda:wgmma"));
}

}  // namespace
}  // namespace anydnn::test
