// Tensors that share a buffer: each writes its own elements, and never the gaps between them.
#include <complex>
#include <random>
#include <thread>

#include "common/tensor/footprint.hpp"
#include "common/tensor/tensor.hpp"
#include "support/support.hpp"

namespace anydnn::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Footprint, HasExactlyTheBytesOfRandomStridedTensors) {
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    const auto draw = [&](int most) { return static_cast<int64_t>(random() % most); };
    const impl::Tensor tensor =
        impl::Tensor::strided({1 + draw(4), 1 + draw(4), 1 + draw(4)}, dt::u8, {draw(40), draw(12), draw(4)});
    std::string expected(tensor.span(), '-');
    for (int64_t i = 0; i < tensor.elements(); ++i) {
      const int64_t row = i / tensor.size(2);
      expected[row / tensor.size(1) * tensor.stride(0) + row % tensor.size(1) * tensor.stride(1) +
               i % tensor.size(2) * tensor.stride(2)] = 'x';
    }
    const impl::Footprint footprint(tensor);
    std::string copied(expected.size(), '-');
    footprint.copy(copied.data(), std::string(expected.size(), 'x').data());
    ASSERT_EQ(copied, expected) << to_string(tensor);
    for (size_t at = 0; at < expected.size(); ++at) {
      const auto begin = static_cast<int64_t>(at);
      ASSERT_EQ(footprint.intersects(begin, begin + 2), expected.substr(at, 2).find('x') != std::string::npos)
          << to_string(tensor);
    }
  }
}

class Views : public OnEachBackend<> {
 protected:
  const memory::desc whole{{2, 8}, dt::f32, tag::ab};
  const memory::desc half{{2, 4}, dt::f32, {8, 1}};
};
ON_EACH_BACKEND(Views);

TEST_P(Views, TwoThatInterleaveCanBeMappedTogether) {
  const memory matrix = make_memory(whole, eng, std::vector<float>(16));
  const memory left = matrix.view(half);
  const memory right = matrix.view(half, 16);  // The gap after its last row lies outside the matrix.
  auto* ones = left.map_data<float>();
  auto* twos = right.map_data<float>();
  for (const int i : {0, 1, 2, 3, 8, 9, 10, 11}) ones[i] = 1, twos[i] = 2;
  left.unmap_data(ones);
  right.unmap_data(twos);
  EXPECT_THAT(values_of(matrix), ElementsAre(1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 1, 1, 2, 2, 2, 2));
  EXPECT_TRUE(fails([&] { matrix.view(half, 20); }, anydnn_invalid_arguments, {"48 bytes at offset 20", "64 bytes"}));
}

TEST_P(Views, WhatTheCallerWritesIntoAMappedGapArrives) {
  const memory matrix = make_memory(whole, eng, std::vector<float>(16));
  const memory left = matrix.view(half);
  auto* values = left.map_data<float>();
  std::fill_n(values, 16, 3.F);
  left.unmap_data(values);
  EXPECT_THAT(values_of(matrix), Each(3));
}

TEST_P(Views, TwoThreadsFillTheHalvesOfAHostMatrix) {
  const engine any(engine::kind::any, 0);
  const memory::desc dense({64, 4}, dt::f32, tag::ab), part({64, 4}, dt::f32, {8, 1});
  const reorder copy(reorder::primitive_desc(any, dense, any, part));
  std::vector<float> matrix(64 * 8 + 4);
  const auto fill = [&](int side) {
    stream queue(any);
    for (int round = 1; round <= 50; ++round) {
      std::vector<float> values(256, static_cast<float>(round + 100 * side));
      copy.execute(queue, memory(dense, any, values.data()), memory(part, any, &matrix[4 * side]));
      queue.wait();
      for (int i = 0; i < 256; ++i) ASSERT_EQ(matrix[i / 4 * 8 + i % 4 + 4 * side], values[i]);
    }
  };
  std::thread other(fill, 1);
  fill(0);
  other.join();
}

TEST_P(Views, AComplexProductFillsBothPlanesOfAHostArray) {
  const engine any(engine::kind::any, 0);
  using Complex = std::complex<float>;
  std::vector<Complex> a{{1, 2}, {3, 4}, {0, 0}}, b{{0, 1}, {0, 0}}, c(3, {-1, -1});
  const memory::desc column({2, 1}, dt::f32, {2, 2}), one({1, 1}, dt::f32, {2, 2});
  std::unordered_map<int, memory> args;
  for (const auto& [key, desc, values] :
       {std::tuple(ANYDNN_ARG_SRC, column, &a), {ANYDNN_ARG_WEIGHTS, one, &b}, {ANYDNN_ARG_DST, column, &c}}) {
    auto* planes = reinterpret_cast<float*>(values->data());
    args[key] = memory(desc, any, planes);
    args[key | ANYDNN_ARG_IMAGINARY] = memory(desc, any, planes + 1);
  }
  stream queue(any);
  complex_matmul(complex_matmul::primitive_desc(any, column, one, {}, column)).execute(queue, args);
  queue.wait();
  EXPECT_THAT(c, ElementsAre(Complex(-2, 1), Complex(-4, 3), Complex(-1, -1)));
}

TEST_P(Views, TheWholeMemoryStandsForASubmemory) {
  const memory::desc part = whole.submemory_desc({2, 3}, {0, 4});
  const memory::desc dense({2, 3}, dt::f32, tag::ab);
  const memory matrix = make_memory(whole, eng, std::vector<float>(16));
  const memory values = make_memory(dense, eng, {1, 2, 3, 4, 5, 6});
  const reorder copy(reorder::primitive_desc(eng, dense, eng, part));
  stream queue(eng);
  copy.execute(queue, values, matrix);
  queue.wait();
  EXPECT_THAT(values_of(matrix), ElementsAre(0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0, 0, 4, 5, 6, 0));
  // A larger tensor is still a mistake where the primitive was not made for a part.
  const memory taller({{4, 3}, dt::f32, tag::ab}, eng);
  EXPECT_TRUE(
      fails([&] { copy.execute(queue, taller, matrix); }, anydnn_invalid_arguments, {"ANYDNN_ARG_SRC is f32:ab:4x3"}));
  EXPECT_TRUE(
      fails([&] { copy.execute(queue, values, taller); }, anydnn_invalid_arguments, {"ANYDNN_ARG_DST is f32:ab:4x3"}));
}

TEST_P(Views, AScratchpadMustNotOverlapAnArgument) {
  primitive_attr attr;
  attr.set_scratchpad_mode(scratchpad_mode::user);
  const memory::desc image({2, 4, 3, 3}, dt::f32, tag::nchw);
  const batch_normalization_forward::primitive_desc descriptor(eng, prop_kind::forward_inference, image, image, 1e-5F,
                                                               normalization_flags::none, attr);
  const size_t room = descriptor.scratchpad_desc().get_size();
  const memory pool({{static_cast<memory::dim>(room + 4096)}, dt::u8, tag::a}, eng);
  const auto execute = [&](size_t offset) {
    stream queue(eng);
    primitive(descriptor)
        .execute(queue, {{ANYDNN_ARG_SRC, make_memory(image, eng, pattern(image))},
                         {ANYDNN_ARG_DST, pool.view(image)},
                         {ANYDNN_ARG_SCRATCHPAD, pool.view(descriptor.scratchpad_desc(), offset)}});
    queue.wait();
  };
  EXPECT_TRUE(fails([&] { execute(image.get_size() - 1); }, anydnn_invalid_arguments,
                    {"ANYDNN_ARG_SCRATCHPAD overlaps ANYDNN_ARG_DST"}));
  EXPECT_NO_THROW(execute(image.get_size()));
}

TEST_P(Views, AnImageOfHeightZeroGivesNothingAndAZeroGradient) {
  const memory::desc image({2, 4, 0, 5}, dt::f32, tag::nchw), weights({4, 4, 3, 3}, dt::f32, tag::oihw),
      bias({4}, dt::f32, tag::a);
  const memory empty(image, eng);
  const memory gradient = make_memory(weights, eng, pattern(weights));
  const memory bias_gradient = make_memory(bias, eng, {1, 2, 3, 4});
  stream queue(eng);
  const convolution_forward::primitive_desc forward(eng, prop_kind::forward, algorithm::convolution_direct, image,
                                                    weights, image, {1, 1}, {1, 1}, {1, 1});
  primitive(forward).execute(queue, {{ANYDNN_ARG_SRC, empty}, {ANYDNN_ARG_WEIGHTS, gradient}, {ANYDNN_ARG_DST, empty}});
  primitive(convolution_backward_weights::primitive_desc(eng, algorithm::convolution_direct, image, weights, bias,
                                                         image, {1, 1}, {1, 1}, {1, 1}, forward))
      .execute(queue, {{ANYDNN_ARG_DIFF_WEIGHTS, gradient}, {ANYDNN_ARG_DIFF_BIAS, bias_gradient}});
  queue.wait();
  EXPECT_THAT(values_of(gradient), Each(0));
  EXPECT_THAT(values_of(bias_gradient), Each(0));
}

}  // namespace
}  // namespace anydnn::test
