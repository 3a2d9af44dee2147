// The kinds of fault that a batch file cannot express, in every implementation of every backend. inputs/faults has the
// others.
#include <oneapi/tbb/task_arena.h>

#include <thread>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using desc = memory::desc;
using Values = std::map<int, std::vector<float>>;

class Faults : public OnEachBackend<> {
 protected:
  // Runs it on these values, or else on patterns, and gives argument `result`.
  std::vector<float> run(const primitive_desc& descriptor, int result, const Values& given = {}) const {
    std::unordered_map<int, memory> args;
    for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_SRC, ANYDNN_ARG_DIFF_DST,
                          ANYDNN_ARG_DIFF_WEIGHTS}) {
      if (const desc layout = descriptor.arg_desc(arg))
        args[arg] = make_memory(layout, eng, given.contains(arg) ? given.at(arg) : pattern(layout, arg));
    }
    primitive(descriptor).execute(stream(eng), args);
    return values_of(args.at(result));
  }

  // `describe` gets a layout {3, 8, 4, 4}. With the images 2^30 elements apart, only their own pages are ever touched.
  void expect_far_images_to_agree(int result, const std::function<primitive_desc(const desc&)>& describe) const {
    const auto images = [](memory::dim distance) { return desc({3, 8, 4, 4}, dt::f16, {distance, 1, 32, 8}); };
    const desc far = images((memory::dim{1} << 30) + 64);
    try {
      const std::array room{memory(far, eng), memory(far, eng)};
    } catch (const error& full) {
      GTEST_SKIP() << full.what();
    }
    const std::vector<float> expected = run(describe(images(128)), result);
    primitive_desc descriptor = describe(far);
    do {
      EXPECT_THAT(run(descriptor, result), testing::Pointwise(testing::FloatNear(2e-3F), expected))
          << descriptor.impl_info_str();
    } while (!is_slow_to_compile() && descriptor.next_impl());
  }
};
ON_EACH_BACKEND(Faults);

TEST_P(Faults, OffsetsPastTwoToThe31InConvolutions) {
  constexpr auto kDirect = algorithm::convolution_direct;
  const desc weights({8, 8, 3, 3}, dt::f16, tag::ohwi);
  const memory::dims ones{1, 1};
  expect_far_images_to_agree(ANYDNN_ARG_DST, [&](const desc& image) {
    return convolution_forward::primitive_desc(eng, prop_kind::forward, kDirect, image, weights, image, ones, ones,
                                               ones);
  });
  expect_far_images_to_agree(ANYDNN_ARG_DIFF_SRC, [&](const desc& image) {
    return convolution_backward_data::primitive_desc(eng, kDirect, image, weights, image, ones, ones, ones, {});
  });
  expect_far_images_to_agree(ANYDNN_ARG_DIFF_WEIGHTS, [&](const desc& image) {
    return convolution_backward_weights::primitive_desc(eng, kDirect, image, weights, image, ones, ones, ones, {});
  });
}

TEST_P(Faults, OffsetsPastTwoToThe31InOtherPrimitives) {
  constexpr auto kInference = prop_kind::forward_inference;
  const std::vector<std::function<primitive_desc(const desc&)>> all{
      [&](const desc& t) {
        return matmul::primitive_desc(eng, t, {{1, 1, 4, 4}, dt::f16, tag::abcd}, t);
      },
      [&](const desc& t) {
        return softmax_forward::primitive_desc(eng, kInference, algorithm::softmax_accurate, t, t, 1);
      },
      [&](const desc& t) { return batch_normalization_forward::primitive_desc(eng, kInference, t, t, 1, {}); },
      [&](const desc& t) { return layer_normalization_forward::primitive_desc(eng, kInference, t, t, 1, {}); },
      [&](const desc& t) {
        return pooling_forward::primitive_desc(eng, kInference, algorithm::pooling_max, t, t, {1, 1}, {3, 3}, {0, 0},
                                               {1, 1}, {1, 1});
      }};
  for (const auto& describe : all) expect_far_images_to_agree(ANYDNN_ARG_DST, describe);
}

TEST_P(Faults, NegativePaddingAndAWindowLargerThanTheInputAreRefused) {
  const auto describe = [&](memory::dim in, memory::dim out, memory::dim stride, memory::dim dilation,
                            memory::dim pad) {
    return [=, this] {
      convolution_forward::primitive_desc(eng, prop_kind::forward, algorithm::convolution_direct,
                                          {{1, 17, in}, dt::f32, tag::nwc}, {{17, 17, 3}, dt::f32, tag::any},
                                          {{1, 17, out}, dt::f32, tag::nwc}, {stride}, {dilation}, {pad}, {pad});
    };
  };
  EXPECT_TRUE(fails(describe(10, 4, 1, 0, -2), anydnn_invalid_arguments, {"padding_l", "-2"}));
  EXPECT_TRUE(fails(describe(4, 1, 2, 1, 0), anydnn_invalid_arguments, {"window spans 5"}));
}

TEST_P(Faults, PairsOfProductsDoNotSaturateAtSixteenBits) {
  primitive_desc descriptor = convolution_forward::primitive_desc(
      eng, prop_kind::forward_inference, algorithm::convolution_direct, {{1, 4, 1}, dt::u8, tag::nwc},
      {{1, 4, 1}, dt::s8, tag::any}, {{1, 1, 1}, dt::s32, tag::nwc}, {1}, {0}, {0});
  const Values extremes{{ANYDNN_ARG_SRC, std::vector<float>(4, 255)}, {ANYDNN_ARG_WEIGHTS, std::vector<float>(4, 127)}};
  do {
    EXPECT_THAT(run(descriptor, ANYDNN_ARG_DST, extremes), testing::ElementsAre(129540)) << descriptor.impl_info_str();
  } while (descriptor.next_impl());
}

TEST_P(Faults, LogSoftmaxFarFromZero) {
  const desc row({3}, dt::f32, tag::x);
  primitive_desc descriptor =
      softmax_forward::primitive_desc(eng, prop_kind::forward, algorithm::softmax_log, row, row, 0);
  do {
    EXPECT_THAT(run(descriptor, ANYDNN_ARG_DST, {{ANYDNN_ARG_SRC, {-1e7, -1e7, -1e7}}}),
                testing::Each(testing::FloatNear(-1.0986123F, 1e-6F)))
        << descriptor.impl_info_str();
  } while (descriptor.next_impl());
}

// Weights that are converted first give it a scratchpad on every backend.
TEST_P(Faults, APrimitiveOutlivesItsThreadAndRunsFromManyThreadsInWiderArenas) {
  const desc rows({200, 96}, dt::f32, tag::ab);
  const desc square({96, 96}, dt::f16, tag::ab);
  primitive_desc descriptor;
  primitive product;
  std::thread([&] {
    tbb::task_arena(1).execute(
        [&] { product = primitive(descriptor = matmul::primitive_desc(eng, rows, square, rows)); });
  }).join();
  ASSERT_GT(descriptor.candidates()[0].scratchpad_bytes, 0U);
  const stream shared(eng);
  const memory src = make_memory(rows, eng, pattern(rows, ANYDNN_ARG_SRC));
  std::vector<std::jthread> threads(8);
  for (int t = 0; t < std::ssize(threads); ++t) {
    const std::vector<float> weights = pattern(square, t);
    const std::vector<float> expected = run(descriptor, ANYDNN_ARG_DST, {{ANYDNN_ARG_WEIGHTS, weights}});
    threads[t] = std::jthread([=, this] {
      stream queue = t % 2 == 0 ? shared : stream(eng);
      const std::unordered_map<int, memory> args{{ANYDNN_ARG_SRC, src},
                                                 {ANYDNN_ARG_WEIGHTS, make_memory(square, eng, weights)},
                                                 {ANYDNN_ARG_DST, memory(rows, eng)}};
      for (int i = 0; i < 20; ++i) tbb::task_arena(4).execute([&] { product.execute(queue, args); });
      queue.wait();
      EXPECT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected);
    });
  }
}

}  // namespace
}  // namespace anydnn::test
