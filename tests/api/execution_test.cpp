// What execute checks, and what it promises, on the CPU.
#include <cmath>
#include <numeric>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

constexpr auto kInvalid = anydnn_invalid_arguments;

class Execution : public testing::Test {
 protected:
  // Also checks that dst is still as it was.
  void expect_refusal(const std::vector<std::string>& parts) {
    EXPECT_TRUE(fails([&] { conv.execute(queue, args); }, kInvalid, parts));
    EXPECT_THAT(values_of(dst), testing::Each(0));
  }

  engine cpu{engine::kind::cpu, 0};
  stream queue{cpu};
  convolution_forward::primitive_desc descriptor = describe_conv(cpu, {});
  primitive conv = convolution_forward(descriptor);
  std::unordered_map<int, memory> args = conv_arguments(descriptor);
  memory dst = args.at(ANYDNN_ARG_DST);
};

TEST_F(Execution, RefusesAMissingArgument) {
  args.erase(ANYDNN_ARG_BIAS);
  expect_refusal({"ANYDNN_ARG_BIAS is missing"});
  args[ANYDNN_ARG_BIAS] = memory(descriptor.bias_desc(), cpu, ANYDNN_MEMORY_NONE);
  expect_refusal({"ANYDNN_ARG_BIAS", "null"});
}

TEST_F(Execution, RefusesAnotherLayout) {
  args[ANYDNN_ARG_SRC] = memory({{2, 8, 6, 6}, dt::f32, tag::nchw}, cpu);
  expect_refusal({"ANYDNN_ARG_SRC", "f32:abcd:2x8x6x6", "f32:acdb:2x8x6x6"});
}

TEST_F(Execution, RefusesToOverwriteItsSource) {
  args[ANYDNN_ARG_SRC] = dst;
  expect_refusal({"ANYDNN_ARG_DST overlaps ANYDNN_ARG_SRC"});
}

TEST_F(Execution, RefusesMissingOrShortScales) {
  primitive_attr attr;
  attr.set_scales_mask(ANYDNN_ARG_WEIGHTS, 1);
  descriptor = describe_conv(cpu, {}, attr);
  conv = primitive(descriptor);
  args = conv_arguments(descriptor);
  dst = args.at(ANYDNN_ARG_DST);
  expect_refusal({"ANYDNN_ARG_ATTR_SCALES|ANYDNN_ARG_WEIGHTS is missing"});
  args[ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS] = memory({{7}, dt::f32, tag::x}, cpu);
  expect_refusal({"8 dense f32 values"});
}

TEST_F(Execution, RefusesEmptyHandles) {
  EXPECT_TRUE(fails([&] { conv.execute(stream(), args); }, kInvalid, {"stream is empty"}));
  EXPECT_TRUE(fails([&] { primitive().execute(queue, args); }, kInvalid, {"primitive is empty"}));
  EXPECT_TRUE(fails([] { primitive{primitive_desc()}; }, kInvalid, {"descriptor is empty"}));
}

TEST_F(Execution, EmptyBatchNeedsNoArguments) {
  const auto empty = describe_conv(cpu, {.batch = 0});
  EXPECT_EQ(empty.dst_desc().get_size(), 0U);
  EXPECT_NO_THROW(primitive(empty).execute(queue, {}));
}

// <conv(x), dy> = <x, backward(dy)> holds for exactly one linear map: the transpose.
TEST_F(Execution, BackwardDataIsTheTransposeOfForward) {
  for (const memory::dim stride : {1, 2}) {
    const auto forward = describe_conv(cpu, {.ic = 5, .size = 7, .oc = 6, .stride = stride});
    args = conv_arguments(forward);
    args[ANYDNN_ARG_BIAS] = make_memory(forward.bias_desc(), cpu, std::vector<float>(6));
    primitive(forward).execute(queue, args);

    const convolution_backward_data::primitive_desc backward(cpu, algorithm::convolution_direct, forward.src_desc(),
                                                             forward.weights_desc(), forward.dst_desc(),
                                                             {stride, stride}, {1, 1}, {1, 1}, forward);
    args[ANYDNN_ARG_DIFF_DST] = make_memory(backward.diff_dst_desc(), cpu, pattern(backward.diff_dst_desc(), 7));
    EXPECT_TRUE(fails([&] { primitive(backward).execute(queue, args); }, kInvalid, {"ANYDNN_ARG_DIFF_SRC is missing"}));
    args[ANYDNN_ARG_DIFF_SRC] = memory(backward.diff_src_desc(), cpu);
    convolution_backward_data(backward).execute(queue, args);

    const auto dot = [&](int first, int second) {
      const std::vector<float> a = values_of(args.at(first));
      return std::inner_product(a.begin(), a.end(), values_of(args.at(second)).begin(), 0.);
    };
    EXPECT_NE(dot(ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST), 0);
    EXPECT_EQ(dot(ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST), dot(ANYDNN_ARG_SRC, ANYDNN_ARG_DIFF_SRC));
  }
}

TEST_F(Execution, PartsOfOneBufferConcatenateInPlace) {
  const memory::desc whole({2, 4}, dt::f32, tag::ab);
  const memory both = make_memory(whole, cpu, {1, -2, 0, 0, -3, 4, 0, 0});
  const memory left = both.view(whole.submemory_desc({2, 2}, {0, 0}));
  const memory right = both.view(whole.submemory_desc({2, 2}, {0, 2}));
  eltwise_forward({cpu, prop_kind::forward, algorithm::eltwise_abs, left.get_desc(), right.get_desc()})
      .execute(queue, {{ANYDNN_ARG_SRC, left}, {ANYDNN_ARG_DST, right}});
  EXPECT_THAT(values_of(both), testing::ElementsAre(1, -2, 1, 2, -3, 4, 3, 4));
}

TEST_F(Execution, WideTypesKeepTheirDigits) {
  std::vector<int32_t> integers{2147483647, 16777217, -16777219, 0};
  std::vector<int32_t> moved(4);
  const memory from({{2, 2}, dt::s32, tag::ab}, cpu, integers.data());
  const memory to({{2, 2}, dt::s32, tag::ba}, cpu, moved.data());
  reorder(from, to).execute(queue, from, to);
  EXPECT_THAT(moved, testing::ElementsAre(2147483647, -16777219, 16777217, 0));

  std::vector<double> reals{1 + 0x1p-40, 1, 1, -1, 0};
  const memory::desc pair({1, 2}, dt::f64, tag::ab);
  const memory::desc one({1, 1}, dt::f64, tag::ab);
  inner_product_forward({cpu, prop_kind::forward, pair, pair, one})
      .execute(queue, {{ANYDNN_ARG_SRC, {pair, cpu, &reals[0]}},
                       {ANYDNN_ARG_WEIGHTS, {pair, cpu, &reals[2]}},
                       {ANYDNN_ARG_DST, {one, cpu, &reals[4]}}});
  EXPECT_EQ(reals[4], 0x1p-40);
}

TEST_F(Execution, NarrowingRoundsToEvenAndSaturates) {
  const auto through = [&](dt type, const std::vector<float>& values) {
    return values_of(make_memory({{std::ssize(values)}, type, tag::x}, cpu, values));
  };
  EXPECT_THAT(through(dt::s8, {0.5, 1.5, -2.5, 300, -300, NAN}), testing::ElementsAre(0, 2, -2, 127, -128, 0));
  EXPECT_THAT(through(dt::f16, {2049, 2051, 65519, 65520, 0x1p-25, 0x1.8p-24}),
              testing::ElementsAre(2048, 2052, 65504, INFINITY, 0, 0x1p-23));
  EXPECT_THAT(through(dt::bf16, {257, 259, 0x1.ffp127}), testing::ElementsAre(256, 260, INFINITY));
}

}  // namespace
}  // namespace anydnn::test
