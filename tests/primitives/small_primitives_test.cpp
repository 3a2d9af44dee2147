// What benchdnn cannot say of concat, sum, reduction and their like: values worked out by hand, queries and refusals.
#include <cmath>
#include <numeric>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using testing::ElementsAre;
constexpr prop_kind kInference = prop_kind::forward_inference;
constexpr anydnn_status_t kInvalid = anydnn_invalid_arguments;

memory::desc plain(const memory::dims& sizes) { return {sizes, dt::f32, memory::dims()}; }

class SmallPrimitives : public OnEachBackend<> {
 protected:
  std::vector<float> run(const primitive_desc& descriptor, const std::map<int, std::vector<float>>& inputs) const {
    const stream queue(eng);
    const memory dst(descriptor.dst_desc(), eng);
    fill(queue, dst, NAN);
    std::unordered_map<int, memory> args{{ANYDNN_ARG_DST, dst}};
    for (const auto& [arg, values] : inputs) args[arg] = make_memory(descriptor.arg_desc(arg), eng, values);
    primitive(descriptor).execute(queue, args);
    return copy_to_host(queue, dst);
  }

  float reduce(algorithm alg, const std::vector<float>& values) const {
    const reduction::primitive_desc descriptor(eng, alg, plain({std::ssize(values)}), plain({1}), 2, 0);
    return run(descriptor, {{ANYDNN_ARG_SRC, values}}).at(0);
  }
};
ON_EACH_BACKEND(SmallPrimitives);

TEST_P(SmallPrimitives, GroupNormalizationKeepsASmallVarianceBesideALargeMean) {
  const group_normalization_forward::primitive_desc descriptor(eng, kInference, plain({1, 3, 1}), plain({1, 3, 1}), 1,
                                                               0, normalization_flags::none);
  EXPECT_THAT(run(descriptor, {{ANYDNN_ARG_SRC, {9999, 10000, 10001}}}),
              testing::Pointwise(testing::FloatNear(1e-3F), std::vector<float>{-1.2247F, 0, 1.2247F}));
}

TEST_P(SmallPrimitives, NearestResamplingRoundsTiesUp) {
  std::vector<float> ramp(20);
  std::iota(ramp.begin(), ramp.end(), 0.F);
  const resampling_forward::primitive_desc descriptor(eng, kInference, algorithm::resampling_nearest, plain({1, 1, 20}),
                                                      plain({1, 1, 6}));
  EXPECT_THAT(run(descriptor, {{ANYDNN_ARG_SRC, ramp}}), ElementsAre(1, 5, 8, 11, 15, 18));
}

TEST_P(SmallPrimitives, LinearResamplingStopsAtTheEdges) {
  const resampling_forward::primitive_desc descriptor(eng, kInference, algorithm::resampling_linear,
                                                      std::vector<float>{2}, plain({1, 1, 2}));
  EXPECT_THAT(run(descriptor, {{ANYDNN_ARG_SRC, {0, 4}}}), ElementsAre(0, 1, 3, 4));
}

TEST_P(SmallPrimitives, ReductionsReachTheEndsOfTheRange) {
  EXPECT_EQ(reduce(algorithm::reduction_max, {-HUGE_VALF, -HUGE_VALF}), -HUGE_VALF);
  EXPECT_EQ(reduce(algorithm::reduction_mean, {3e38F, 3e38F}), 3e38F);
  EXPECT_THAT(reduce(algorithm::reduction_min, {1, NAN, -1}), testing::IsNan());
}

TEST_P(SmallPrimitives, ConcatAndSumTakeHundredsOfSources) {
  constexpr int kCount = 300;
  const std::vector<memory::desc> sources(kCount, plain({1}));
  std::map<int, std::vector<float>> inputs;
  std::vector<float> ramp(kCount);
  for (int i = 0; i < kCount; ++i) inputs[ANYDNN_ARG_MULTIPLE_SRC + i] = {ramp[i] = static_cast<float>(i)};
  EXPECT_EQ(run(concat::primitive_desc(eng, 0, sources), inputs), ramp);
  if (is_slow_to_compile()) return;
  EXPECT_THAT(run(sum::primitive_desc(eng, std::vector(kCount, 2.F), sources), inputs),
              ElementsAre(kCount * (kCount - 1)));
}

TEST_P(SmallPrimitives, AShufflesGroupSizeIsNotItsNumberOfGroups) {
  const shuffle_forward::primitive_desc descriptor(eng, kInference, plain({6}), plain({6}), 0, 2);
  EXPECT_THAT(run(descriptor, {{ANYDNN_ARG_SRC, {0, 1, 2, 3, 4, 5}}}), ElementsAre(0, 2, 4, 1, 3, 5));
}

class SmallDescriptors : public testing::Test {
 protected:
  const engine cpu{engine::kind::cpu, 0};
  const memory::desc image = plain({2, 6, 4, 4});
};

TEST_F(SmallDescriptors, AnswerWithWhatTheyWereGiven) {
  const lrn_forward::primitive_desc lrn(cpu, kInference, algorithm::lrn_across_channels, image, image, 5, 0.5F, 0.75F,
                                        2);
  EXPECT_THAT((std::array{lrn.get_alpha(), lrn.get_beta(), lrn.get_k()}), ElementsAre(0.5, 0.75, 2));
  EXPECT_EQ(lrn.get_local_size(), 5);
  EXPECT_EQ(lrn.get_axis(), -1);
  EXPECT_THAT(lrn.get_strides(), testing::IsEmpty());

  const shuffle_backward::primitive_desc shuffle(cpu, image, image, 1, 3, {});
  EXPECT_EQ(shuffle.get_axis(), 1);
  EXPECT_EQ(shuffle.get_group_size(), 3);
  const resampling_forward::primitive_desc resampling(cpu, kInference, algorithm::resampling_linear, image,
                                                      plain({2, 6, 8, 2}));
  EXPECT_THAT(resampling.get_factors(), ElementsAre(2, 0.5));
  const concat::primitive_desc joined(cpu, 1, {image, plain({2, 1, 4, 4})});
  EXPECT_THAT(joined.dst_desc().get_dims(), ElementsAre(2, 7, 4, 4));
  EXPECT_EQ(joined.src_desc(1), plain({2, 1, 4, 4}));
}

TEST_F(SmallDescriptors, NameTheArgumentAtFault) {
  const memory::desc other = plain({2, 6, 4, 5});
  EXPECT_TRUE(fails([&] { concat::primitive_desc(cpu, 1, {image, other}); }, kInvalid, {"source 1", "axis 1"}));
  EXPECT_TRUE(fails([&] { concat::primitive_desc(cpu, 4, {image}); }, kInvalid, {"axis is 4", "0 to 3"}));
  EXPECT_TRUE(fails([&] { concat::primitive_desc(cpu, 0, {}); }, kInvalid, {"0 sources", "1024"}));
  EXPECT_TRUE(fails([&] { sum::primitive_desc(cpu, std::vector{1.F}, {image, image}); }, kInvalid, {"1 scales"}));
  EXPECT_TRUE(fails([&] { shuffle_forward::primitive_desc(cpu, kInference, image, image, 1, 4); }, kInvalid,
                    {"group_size is 4", "size 6"}));
  EXPECT_TRUE(fails([&] { reduction::primitive_desc(cpu, algorithm::reduction_sum, image, other, 0, 0); }, kInvalid,
                    {"dst", "dimension 3"}));
  EXPECT_TRUE(
      fails([&] { prelu_forward::primitive_desc(cpu, kInference, image, other, image); }, kInvalid, {"weights"}));
  EXPECT_TRUE(fails([&] { group_normalization_forward::primitive_desc(cpu, kInference, image, image, 4, 0, {}); },
                    kInvalid, {"groups is 4", "6"}));
  EXPECT_TRUE(fails(
      [&] { lrn_forward::primitive_desc(cpu, kInference, algorithm::lrn_within_channel, image, image, 0, 1, 1, 1); },
      kInvalid, {"local_size is 0"}));
}

}  // namespace
}  // namespace anydnn::test
