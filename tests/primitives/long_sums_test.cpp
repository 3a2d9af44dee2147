// Sums stay accurate at any length, and integers stay exact. Equal terms are the worst case: all roundings go one way.
#include <cmath>
#include <cstring>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using testing::Each;
using testing::FloatNear;
using Arguments = std::unordered_map<int, memory>;

class Sums : public OnEachBackend<> {
 protected:
  template <class T>
  memory holding(const memory::desc& desc, const std::vector<T>& values) const {
    memory tensor(desc, eng);
    T* data = tensor.map_data<T>();
    for (size_t i = 0; i < desc.get_size() / sizeof(T); ++i) data[i] = values[i % values.size()];
    tensor.unmap_data(data);
    return tensor;
  }
  template <class T>
  static std::vector<T> raw(const memory& tensor) {
    T* data = tensor.map_data<T>();
    const size_t count = tensor.get_desc().get_size() / sizeof(T);
    std::vector<T> values(data, data + count);
    tensor.unmap_data(data);
    return values;
  }
  bool is_on_pocl() const {
    return eng.get_device_name().starts_with("pthread") || eng.get_device_name().starts_with("cpu");
  }
  memory filled(const memory::desc& desc, float value) const { return holding<float>(desc, {value}); }

  // Runs the best variant of each implementation, and checks its output.
  template <class Check>
  void for_each_implementation(primitive_desc descriptor, const Arguments& args, int output, Check check) const {
    std::set<std::string> seen;
    do {
      const std::string name = descriptor.impl_info_str();
      const bool is_first = seen.empty();
      if (!seen.insert(name.substr(0, name.find(':', name.find(':') + 1))).second) continue;
      // PoCL takes minutes to run tiles that are nearly empty through such a K, so only the best runs there.
      if (!is_first && (name.find(":ref") != std::string::npos || is_on_pocl())) continue;
      SCOPED_TRACE(name);
      const memory result = holding<uint8_t>(descriptor.arg_desc(output), {0x7f});
      Arguments all = args;
      all[output] = result;
      stream queue(eng);
      primitive(descriptor).execute(queue, all);
      queue.wait();
      check(result);
    } while (descriptor.next_impl());
  }
  void expect_sums(const primitive_desc& descriptor, const Arguments& args, int output, double expected) const {
    const auto value = static_cast<float>(expected);
    for_each_implementation(descriptor, args, output, [&](const memory& result) {
      EXPECT_THAT(raw<float>(result), Each(FloatNear(value, 1e-4F * value)));
    });
  }
  static primitive_attr unsplit() {
    primitive_attr attr;
    attr.set_split_k(split_k_kind::any, 1);
    return attr;
  }
};
ON_EACH_BACKEND(Sums);

TEST_P(Sums, OfADotProduct) {
  const memory::dim k = 1 << 20;
  const memory::desc a({1, k}, dt::f32, tag::ab), b({k, 1}, dt::f32, tag::ab), c({1, 1}, dt::f32, tag::ab);
  expect_sums(matmul::primitive_desc(eng, a, b, c, unsplit()),
              {{ANYDNN_ARG_SRC, filled(a, 1)}, {ANYDNN_ARG_WEIGHTS, filled(b, 0.1F)}}, ANYDNN_ARG_DST, 0.1 * k);
}

TEST_P(Sums, OfHalves) {
  constexpr uint16_t kTenth = 0x2e66;  // 1638 / 16384
  for (const memory::dim k : {1 << 14, 1 << 18}) {
    const memory::desc a({8, k}, dt::f16, tag::ab), b({k, 8}, dt::f16, tag::ba), c({8, 8}, dt::f32, tag::ab);
    expect_sums(
        matmul::primitive_desc(eng, a, b, c, unsplit()),
        {{ANYDNN_ARG_SRC, holding<uint16_t>(a, {kTenth})}, {ANYDNN_ARG_WEIGHTS, holding<uint16_t>(b, {kTenth})}},
        ANYDNN_ARG_DST, std::pow(1638. / 16384, 2) * static_cast<double>(k));
  }
}

TEST_P(Sums, OfAConvolution) {
  const memory::dim channels = 1 << 16;
  const memory::desc src({1, channels, 3, 3}, dt::f32, tag::nhwc), weights({2, channels, 3, 3}, dt::f32, tag::ohwi),
      dst({1, 2, 1, 1}, dt::f32, tag::nhwc);
  const convolution_forward::primitive_desc descriptor(eng, prop_kind::forward_inference, algorithm::convolution_direct,
                                                       src, weights, dst, {1, 1}, {0, 0}, {0, 0});
  expect_sums(descriptor, {{ANYDNN_ARG_SRC, filled(src, 1)}, {ANYDNN_ARG_WEIGHTS, filled(weights, 0.1F)}},
              ANYDNN_ARG_DST, 0.9 * channels);
}

TEST_P(Sums, OfTheGradientsOfWeightsAndBias) {
  const memory::dim batch = is_on_pocl() ? 1 : 8;
  const memory::desc image({batch, 2, 512, 512}, dt::f32, tag::nhwc), bias({2}, dt::f32, tag::a);
  const Arguments args{{ANYDNN_ARG_SRC, filled(image, 1)},
                       {ANYDNN_ARG_DIFF_DST, filled(image, 0.1F)},
                       {ANYDNN_ARG_DIFF_BIAS, filled(bias, 0)}};
  const double expected = 0.1 * static_cast<double>(batch) * 512 * 512;
  for (const memory::desc& weights :
       {memory::desc({2, 2, 1, 1}, dt::f32, tag::oihw), memory::desc({2, 1, 1, 1, 1}, dt::f32, tag::goihw)}) {
    expect_sums(convolution_backward_weights::primitive_desc(eng, algorithm::convolution_direct, image, weights, bias,
                                                             image, {1, 1}, {0, 0}, {0, 0}, {}, unsplit()),
                args, ANYDNN_ARG_DIFF_WEIGHTS, expected);
    EXPECT_THAT(raw<float>(args.at(ANYDNN_ARG_DIFF_BIAS)), Each(FloatNear(expected, 1e-4 * expected)));
  }
}

TEST_P(Sums, OfAMean) {
  for (const memory::dim side : {256, 2048}) {
    const memory::desc src({1, 1, side, side}, dt::f32, tag::nchw), dst({1, 1, 1, 1}, dt::f32, tag::nchw);
    const pooling_forward::primitive_desc descriptor(eng, prop_kind::forward_inference,
                                                     algorithm::pooling_avg_include_padding, src, dst, {1, 1},
                                                     {side, side}, {0, 0}, {0, 0}, {0, 0});
    expect_sums(descriptor, {{ANYDNN_ARG_SRC, filled(src, 200.1F)}}, ANYDNN_ARG_DST, 200.1);
  }
}

TEST_P(Sums, OfTheGradientOfPooling) {
  const memory::dim taps = 1 << 17;
  const memory::desc src({1, 1, 1}, dt::f32, tag::ncw), dst({1, 1, taps}, dt::f32, tag::ncw);
  const pooling_backward::primitive_desc descriptor(eng, algorithm::pooling_avg_include_padding, src, dst, {1}, {taps},
                                                    {0}, {taps - 1}, {taps - 1}, {});
  expect_sums(descriptor, {{ANYDNN_ARG_DIFF_DST, filled(dst, 0.1F)}}, ANYDNN_ARG_DIFF_SRC, 0.1);
}

TEST_P(Sums, OfALongRow) {
  const memory::dim length = 1 << 23;
  const memory::desc row({1, length}, dt::f32, tag::ab);
  const double scale = 2. / static_cast<double>(length) / (1 + std::exp(-2.));
  for_each_implementation(
      softmax_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::softmax_accurate, row, row, 1),
      {{ANYDNN_ARG_SRC, holding<float>(row, {0, 0, -2, -2})}}, ANYDNN_ARG_DST,
      [&](const memory& result) { EXPECT_NEAR(raw<float>(result)[0], scale, 1e-4 * scale); });
}

TEST_P(Sums, OfBytesDoNotWrap) {
  const memory::dim k = 300000;
  const memory::desc a({2, k}, dt::u8, tag::ab), b({k, 2}, dt::s8, tag::ba);
  const Arguments args{{ANYDNN_ARG_SRC, holding<uint8_t>(a, {255})}, {ANYDNN_ARG_WEIGHTS, holding<int8_t>(b, {-127})}};
  for_each_implementation(
      matmul::primitive_desc(eng, a, b, {{2, 2}, dt::f32, tag::ab}), args, ANYDNN_ARG_DST,
      [&](const memory& result) { EXPECT_THAT(raw<float>(result), Each(static_cast<float>(k * 255 * -127))); });
  for_each_implementation(matmul::primitive_desc(eng, a, b, {{2, 2}, dt::s32, tag::ab}), args, ANYDNN_ARG_DST,
                          [&](const memory& result) { EXPECT_THAT(raw<int32_t>(result), Each(INT32_MIN)); });
  const memory::desc src({1, k, 1, 1}, dt::u8, tag::nhwc), weights({2, k, 1, 1}, dt::s8, tag::ohwi),
      dst({1, 2, 1, 1}, dt::f32, tag::nhwc);
  for_each_implementation(
      convolution_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::convolution_direct, src,
                                          weights, dst, {1, 1}, {0, 0}, {0, 0}),
      {{ANYDNN_ARG_SRC, holding<uint8_t>(src, {255})}, {ANYDNN_ARG_WEIGHTS, holding<int8_t>(weights, {-127})}},
      ANYDNN_ARG_DST,
      [&](const memory& result) { EXPECT_THAT(raw<float>(result), Each(static_cast<float>(k * 255 * -127))); });
}

TEST_P(Sums, NormalizingEqualValuesGivesZeros) {
  const auto expect_zeros = [&](const memory& result) { EXPECT_THAT(raw<float>(result), Each(0.F)); };
  const memory::desc rows({3, 768}, dt::f32, tag::ab);
  for_each_implementation(layer_normalization_forward::primitive_desc(eng, prop_kind::forward_inference, rows, rows,
                                                                      1e-12F, normalization_flags::none),
                          {{ANYDNN_ARG_SRC, filled(rows, 1234.567F)}}, ANYDNN_ARG_DST, expect_zeros);
  for (const tag layout : {tag::nhwc, tag::nchw}) {
    const memory::desc image({3, 16, 19, 19}, dt::f32, layout);
    for_each_implementation(batch_normalization_forward::primitive_desc(eng, prop_kind::forward_inference, image, image,
                                                                        1e-5F, normalization_flags::none),
                            {{ANYDNN_ARG_SRC, filled(image, 12345.678F)}}, ANYDNN_ARG_DST, expect_zeros);
  }
}

TEST_P(Sums, NormalizingWorksUpToTheStatedRange) {
  const memory::desc row({1, 4}, dt::f32, tag::ab);
  for_each_implementation(layer_normalization_forward::primitive_desc(eng, prop_kind::forward_inference, row, row,
                                                                      1e-5F, normalization_flags::none),
                          {{ANYDNN_ARG_SRC, holding<float>(row, {5e18F, -5e18F, 1e19F, -1e19F})}}, ANYDNN_ARG_DST,
                          [&](const memory& result) { EXPECT_NEAR(raw<float>(result)[0], std::sqrt(0.4), 1e-5); });
}

TEST_P(Sums, ArithmeticOnS32IsExact) {
  const memory::desc four({1, 1, 4}, dt::s32, tag::abc);
  const Arguments args{{ANYDNN_ARG_SRC_0, holding<int32_t>(four, {16777217, -16777219, INT32_MAX, 46341})},
                       {ANYDNN_ARG_SRC_1, holding<int32_t>(four, {0, -16777220, 1, -46339})}};
  const auto expect = [&](const primitive_desc& descriptor, const std::vector<int32_t>& values) {
    for_each_implementation(descriptor, args, ANYDNN_ARG_DST,
                            [&](const memory& result) { EXPECT_EQ(raw<int32_t>(result), values); });
  };
  const auto binary_of = [&](algorithm alg) { return binary::primitive_desc(eng, alg, four, four, four); };
  expect(binary_of(algorithm::binary_add), {16777217, -33554439, INT32_MAX, 2});
  expect(binary_of(algorithm::binary_mul), {0, INT32_MAX, INT32_MAX, -2147395599});
  expect(binary_of(algorithm::binary_gt), {1, 1, 1, 1});
  expect(eltwise_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::eltwise_relu, four, four),
         {16777217, 0, INT32_MAX, 46341});
  expect(pooling_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::pooling_max, four,
                                         {{1, 1, 2}, dt::s32, tag::abc}, {2}, {2}, {0}, {0}, {0}),
         {16777217, INT32_MAX});
}

}  // namespace
}  // namespace anydnn::test
