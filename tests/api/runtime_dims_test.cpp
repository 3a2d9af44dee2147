// A primitive with run-time dimensions must give what one that was made for the sizes gives.
#include "support/support.hpp"

namespace anydnn::test {
namespace {

constexpr memory::dim kOpen = ANYDNN_RUNTIME_DIM_VAL;
constexpr prop_kind kTraining = prop_kind::forward_training;

class RuntimeDims : public OnEachBackend<> {
 protected:
  // `describe` takes a batch and a side of the image, which it gets as run-time dimensions and then as numbers.
  using Describe = std::function<primitive_desc(memory::dim, memory::dim)>;

  void expect_alike(const Describe& describe, const std::vector<int>& inputs, const std::vector<int>& outputs) {
    const primitive_desc open = describe(kOpen, kOpen);
    const primitive once(open);
    for (const auto& [batch, side] : {std::pair(2, 6), std::pair(1, 11)}) {
      const primitive_desc fixed = describe(batch, side);
      std::unordered_map<int, memory> known;
      std::unordered_map<int, memory> late;
      for (const int arg : inputs) {
        std::vector<float> values = pattern(fixed.arg_desc(arg), arg % 7);
        if (arg == ANYDNN_ARG_VARIANCE || arg == ANYDNN_ARG_WORKSPACE) std::fill(values.begin(), values.end(), 2);
        known[arg] = make_memory(fixed.arg_desc(arg), eng, values);
        // The weights keep the layout that was chosen before any size was known.
        late[arg] = arg == ANYDNN_ARG_WEIGHTS ? make_memory(open.weights_desc(), eng, values) : known[arg];
      }
      for (const int arg : outputs) {
        known[arg] = memory(fixed.arg_desc(arg), eng);
        late[arg] = memory(fixed.arg_desc(arg), eng);
      }
      stream queue(eng);
      primitive(fixed).execute(queue, known);
      once.execute(queue, late);
      queue.wait();
      for (const int arg : outputs)
        EXPECT_THAT(values_of(late[arg]), testing::Pointwise(testing::FloatNear(5e-3F), values_of(known[arg]))) << arg;
      if (is_slow_to_compile()) break;
    }
  }

  static memory::desc image(memory::dim batch, memory::dim side, tag layout = tag::nhwc) {
    return {{batch, 8, side, side}, dt::f32, layout};
  }
  static memory::dim halved(memory::dim side) { return side == kOpen ? kOpen : (side - 1) / 2 + 1; }
  const memory::dims ones{1, 1}, twos{2, 2}, threes{3, 3}, zeros{0, 0};
};
ON_EACH_BACKEND(RuntimeDims);

TEST_P(RuntimeDims, SoftmaxEltwiseAndBinary) {
  const auto softmax = [&](auto n, auto side) {
    return softmax_forward::primitive_desc(eng, kTraining, algorithm::softmax_log, image(n, side),
                                           image(n, side, tag::any), 3);
  };
  expect_alike(softmax, {ANYDNN_ARG_SRC}, {ANYDNN_ARG_DST});
  expect_alike(
      [&](auto n, auto side) {
        const memory::desc any = image(n, side, tag::any);
        return softmax_backward::primitive_desc(eng, algorithm::softmax_log, any, any, any, 3, softmax(n, side));
      },
      {ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST}, {ANYDNN_ARG_DIFF_SRC});
  expect_alike(
      [&](auto n, auto side) {
        return eltwise_forward::primitive_desc(eng, kTraining, algorithm::eltwise_linear, image(n, side),
                                               image(n, side), 2, 1);
      },
      {ANYDNN_ARG_SRC}, {ANYDNN_ARG_DST});
  expect_alike(
      [&](auto n, auto side) {
        return eltwise_backward::primitive_desc(eng, algorithm::eltwise_tanh_use_dst_for_bwd, image(n, side),
                                                image(n, side), image(n, side), {});
      },
      {ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST}, {ANYDNN_ARG_DIFF_SRC});
  expect_alike(
      [&](auto n, auto side) {
        post_ops ops;
        ops.append_binary(algorithm::binary_mul, image(n, 1));
        primitive_attr attr;
        attr.set_post_ops(ops);
        return binary::primitive_desc(eng, algorithm::binary_sub, image(n, side), image(1, side, tag::nchw),
                                      image(n, side), attr);
      },
      {ANYDNN_ARG_SRC_0, ANYDNN_ARG_SRC_1, ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(0) | ANYDNN_ARG_SRC_1}, {ANYDNN_ARG_DST});
}

TEST_P(RuntimeDims, Normalizations) {
  const auto flags = normalization_flags::use_scale;
  expect_alike(
      [&](auto n, auto side) {
        return batch_normalization_forward::primitive_desc(eng, kTraining, image(n, side), image(n, side), 0.1F, flags);
      },
      {ANYDNN_ARG_SRC, ANYDNN_ARG_SCALE}, {ANYDNN_ARG_DST, ANYDNN_ARG_MEAN, ANYDNN_ARG_VARIANCE});
  expect_alike(
      [&](auto n, auto side) {
        const memory::desc rows({n, side, side}, dt::f32, tag::abc);
        return layer_normalization_forward::primitive_desc(eng, kTraining, rows, rows, {{n, side}, dt::f32, tag::ba},
                                                           0.1F, flags);
      },
      {ANYDNN_ARG_SRC, ANYDNN_ARG_SCALE}, {ANYDNN_ARG_DST, ANYDNN_ARG_MEAN, ANYDNN_ARG_VARIANCE});
  expect_alike(
      [&](auto n, auto side) {
        const memory::desc rows({n, side, 8}, dt::f32, tag::abc);
        return layer_normalization_backward::primitive_desc(eng, prop_kind::backward, rows, rows, rows, 0.1F, flags,
                                                            {});
      },
      {ANYDNN_ARG_SRC, ANYDNN_ARG_DIFF_DST, ANYDNN_ARG_SCALE, ANYDNN_ARG_MEAN, ANYDNN_ARG_VARIANCE},
      {ANYDNN_ARG_DIFF_SRC, ANYDNN_ARG_DIFF_SCALE});
}

TEST_P(RuntimeDims, Pooling) {
  const auto forward = [&](auto n, auto side) {
    return pooling_forward::primitive_desc(eng, kTraining, algorithm::pooling_max, image(n, side, tag::nchw),
                                           image(n, halved(side), tag::any), twos, threes, zeros, ones, ones);
  };
  expect_alike(forward, {ANYDNN_ARG_SRC}, {ANYDNN_ARG_DST, ANYDNN_ARG_WORKSPACE});
  expect_alike(
      [&](auto n, auto side) {
        return pooling_backward::primitive_desc(eng, algorithm::pooling_max, image(n, side), image(n, halved(side)),
                                                twos, threes, zeros, ones, ones, forward(n, side));
      },
      {ANYDNN_ARG_DIFF_DST, ANYDNN_ARG_WORKSPACE}, {ANYDNN_ARG_DIFF_SRC});
}

TEST_P(RuntimeDims, OneLayoutOfWeightsServesEveryImageSize) {
  const memory::desc weights({8, 8, 3, 3}, dt::f32, tag::any);
  expect_alike(
      [&](auto n, auto side) {
        return convolution_forward::primitive_desc(eng, kTraining, algorithm::convolution_direct, image(n, side),
                                                   weights, {{8}, dt::f32, tag::a}, image(n, halved(side)), twos, ones,
                                                   ones);
      },
      {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_BIAS}, {ANYDNN_ARG_DST});
  const algorithm alg =
      GetParam() == std::string_view("cuda") ? algorithm::convolution_auto : algorithm::convolution_winograd;
  expect_alike(
      [&](auto n, auto side) {
        return convolution_forward::primitive_desc(eng, kTraining, alg, image(n, side), weights,
                                                   image(n, side, tag::any), ones, ones, ones);
      },
      {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS}, {ANYDNN_ARG_DST});
  expect_alike(
      [&](auto n, auto side) {
        return convolution_backward_weights::primitive_desc(eng, algorithm::convolution_direct, image(n, side),
                                                            {{8, 8, 3, 3}, dt::f32, tag::ohwi}, image(n, halved(side)),
                                                            twos, ones, ones, {});
      },
      {ANYDNN_ARG_SRC, ANYDNN_ARG_DIFF_DST}, {ANYDNN_ARG_DIFF_WEIGHTS});
}

TEST(RuntimeDimsErrors, NameWhatDisagrees) {
  const engine cpu(engine::kind::cpu, 0);
  const auto image = [](memory::dim channels, memory::dim side) {
    return memory::desc({1, channels, side, side}, dt::f32, tag::nhwc);
  };
  const memory::desc weights({8, 8, 3, 3}, dt::f32, tag::oihw);
  const auto describe = [&](const memory::desc& src, const memory::desc& dst) {
    return convolution_forward::primitive_desc(cpu, kTraining, algorithm::convolution_direct, src, weights, dst, {1, 1},
                                               {0, 0}, {0, 0});
  };
  EXPECT_TRUE(
      fails([&] { describe(image(kOpen, 5), image(8, 3)); }, anydnn_unimplemented, {"src is f32:acdb:1x?x5x5"}));
  EXPECT_TRUE(
      fails([&] { describe(image(8, kOpen), image(8, 3)); }, anydnn_invalid_arguments, {"spatial axis 0", "in both"}));
  const primitive conv(describe(image(8, kOpen), image(8, kOpen)));
  const std::unordered_map<int, memory> args{{ANYDNN_ARG_SRC, memory(image(8, 9), cpu)},
                                             {ANYDNN_ARG_WEIGHTS, memory(weights, cpu)},
                                             {ANYDNN_ARG_DST, memory(image(8, 9), cpu)}};
  EXPECT_TRUE(fails([&] { conv.execute(stream(cpu), args); }, anydnn_invalid_arguments, {"dst 1x8x9x9", "give 7"}));
}

}  // namespace
}  // namespace anydnn::test
