// Problems that are not consistent are refused by name, when the descriptor is made.
#include "support/support.hpp"

namespace anydnn::test {
namespace {

using desc = memory::desc;
using dims = memory::dims;

constexpr auto kInvalid = anydnn_invalid_arguments;
constexpr auto kForward = prop_kind::forward_inference;

desc any(const dims& sizes, dt type = dt::f32) { return {sizes, type, tag::any}; }
desc plain(const dims& sizes) { return {sizes, dt::f32, dims()}; }
engine cpu() { return {engine::kind::cpu, 0}; }

// A valid convolution, for each test to spoil.
struct Request {
  desc src = any({2, 4, 8, 8});
  desc weights = any({6, 4, 3, 3});
  desc bias = any({6});
  desc dst = any({2, 6, 6, 6});
  dims strides = {1, 1};
  dims dilates = {0, 0};
  dims left = {0, 0};
  dims right = {0, 0};
  algorithm alg = algorithm::convolution_direct;
  prop_kind prop = kForward;
  primitive_attr attr = {};
  bool allow_empty = false;

  convolution_forward::primitive_desc operator()() const {
    return {cpu(), prop, alg, src, weights, bias, dst, strides, dilates, left, right, attr, allow_empty};
  }
};

TEST(Validation, ResolvesAnyAndReportsTheProblem) {
  const auto descriptor = Request{.alg = algorithm::convolution_auto}();
  EXPECT_EQ(descriptor.src_desc().get_format_kind(), memory::format_kind::blocked);
  EXPECT_EQ(descriptor.weights_desc().get_dims(), (dims{6, 4, 3, 3}));
  EXPECT_EQ(descriptor.bias_desc(), plain({6}));
  EXPECT_NE(descriptor.get_algorithm(), algorithm::convolution_auto);
  EXPECT_TRUE(descriptor.scratchpad_desc().is_zero());
  EXPECT_TRUE(Request{.bias = {}}().bias_desc().is_zero());
}

TEST(Validation, Convolution) {
  EXPECT_TRUE(fails(Request{.dst = any({2, 6, 7, 6})}, kInvalid, {"dst 2x6x7x6", "give 6"}));
  EXPECT_TRUE(fails(Request{.dst = any({3, 6, 6, 6})}, kInvalid, {"batch"}));
  EXPECT_TRUE(fails(Request{.weights = any({6, 5, 3, 3})}, kInvalid, {"4 channels", "take 5"}));
  EXPECT_TRUE(fails(Request{.weights = any({2, 2, 2, 3, 3})}, kInvalid, {"6 channels", "give 4"}));
  EXPECT_TRUE(fails(Request{.weights = any({6, 4})}, kInvalid, {"weights 6x4", "rank"}));
  EXPECT_TRUE(fails(Request{.weights = any({0, 4, 3, 3})}, kInvalid, {"size of 0"}));
  EXPECT_TRUE(fails(Request{.bias = any({5})}, kInvalid, {"bias is 5"}));
  EXPECT_TRUE(fails(Request{.src = {}}, kInvalid, {"src", "empty"}));
  EXPECT_TRUE(fails(Request{.strides = {1}}, kInvalid, {"strides has 1 entries"}));
  EXPECT_TRUE(fails(Request{.strides = {0, 1}}, kInvalid, {"strides", "from 1"}));
  EXPECT_TRUE(fails(Request{.left = {-1, 0}}, kInvalid, {"padding_l"}));
  EXPECT_TRUE(fails(Request{.right = {-2, 0}}, kInvalid, {"padding_r is -2"}));
  EXPECT_TRUE(fails(Request{.alg = algorithm::pooling_max}, kInvalid, {"pooling_max"}));
  EXPECT_TRUE(fails(Request{.prop = prop_kind::backward}, kInvalid, {"backward"}));
  EXPECT_TRUE(
      fails(Request{.dst = desc({2, 6, 6, 6}, dt::f32, {216, 0, 6, 1})}, kInvalid, {"ANYDNN_ARG_DST", "one place"}));
  EXPECT_TRUE(fails(Request{.weights = any({6, 4, 3, 3}, dt::s8)}, anydnn_unimplemented, {"f32", "s8"}));
  EXPECT_FALSE((Request{.strides = {0, 1}, .allow_empty = true}()));
}

TEST(Validation, WindowLargerThanTheInputIsNotTruncatedToOne) {
  const Request request{.src = any({2, 4, 4, 4}), .dst = any({2, 6, 1, 1}), .strides = {2, 2}, .dilates = {1, 1}};
  EXPECT_TRUE(fails(request, kInvalid, {"window spans 5", "only 4"}));
}

TEST(Validation, PostOpsAndQuantization) {
  const auto with = [](const std::function<void(post_ops&, primitive_attr&)>& change) {
    return [change] {
      post_ops ops;
      Request request;
      change(ops, request.attr);
      request.attr.set_post_ops(ops);
      request();
    };
  };
  EXPECT_TRUE(fails(with([](post_ops& ops, primitive_attr&) {
                      ops.append_binary(algorithm::binary_add, any({1, 5, 1, 1}));
                    }),
                    kInvalid, {"POST_OP(0)|ANYDNN_ARG_SRC_1", "1x5x1x1", "must be 1 or 6"}));
  EXPECT_TRUE(fails(with([](post_ops& ops, primitive_attr&) { ops.append_prelu(16); }), kInvalid, {"mask", "16"}));
  EXPECT_TRUE(
      fails(with([](post_ops& ops, primitive_attr&) { ops.append_sum(1, 0, dt::s8); }), kInvalid, {"s8", "f32"}));
  EXPECT_TRUE(fails(with([](post_ops& ops, primitive_attr&) { ops.append_eltwise(algorithm::eltwise_clip, 2, 1); }),
                    kInvalid, {"bound"}));
  EXPECT_TRUE(fails(with([](post_ops&, primitive_attr& attr) { attr.set_scales_mask(ANYDNN_ARG_WEIGHTS, 2); }),
                    kInvalid, {"SCALES|ANYDNN_ARG_WEIGHTS", "is 2"}));
  EXPECT_TRUE(fails(with([](post_ops&, primitive_attr& attr) { attr.set_scales_mask(ANYDNN_ARG_BIAS, 0); }),
                    anydnn_unimplemented, {"BIAS"}));

  post_ops ops;
  for (int i = 0; i < 32; ++i) ops.append_sum();
  EXPECT_TRUE(fails([&] { ops.append_sum(); }, kInvalid, {"limit is 32"}));
  EXPECT_TRUE(fails([&] { ops.kind(32); }, kInvalid, {"32"}));
}

TEST(Validation, OtherPrimitives) {
  const desc image = plain({2, 3, 4, 4});
  EXPECT_TRUE(
      fails([&] { eltwise_forward::primitive_desc(cpu(), kForward, algorithm::eltwise_relu, any({2}), any({2})); },
            kInvalid, {"src", "any"}));
  EXPECT_TRUE(fails(
      [&] {
        binary::primitive_desc(cpu(), algorithm::binary_add, image, plain({2, 2, 4, 4}), image);
      },
      kInvalid, {"src1", "broadcast"}));
  EXPECT_TRUE(fails(
      [&] {
        reorder::primitive_desc(cpu(), image, cpu(), plain({2, 3, 16}));
      },
      kInvalid, {"2x3x16", "2x3x4x4"}));
  EXPECT_TRUE(fails([&] { softmax_forward::primitive_desc(cpu(), kForward, algorithm::softmax_log, image, image, 4); },
                    kInvalid, {"axis is 4"}));
  EXPECT_TRUE(fails(
      [&] {
        inner_product_forward::primitive_desc(cpu(), kForward, image, any({5, 3, 4, 3}), any({2, 5}));
      },
      kInvalid, {"spatial"}));
  const auto pool = [&] {
    pooling_forward::primitive_desc(cpu(), kForward, algorithm::pooling_avg_exclude_padding, image, any({2, 3, 7, 7}),
                                    {1, 1}, {2, 2}, {0, 0}, {2, 2}, {2, 2});
  };
  EXPECT_TRUE(fails(pool, kInvalid, {"every window"}));
}

}  // namespace
}  // namespace anydnn::test
