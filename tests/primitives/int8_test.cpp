// What benchdnn's f32 bounds cannot show: that s32 sums keep their last bit, in every implementation of every backend.
#include <random>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

constexpr memory::dim kRows = 12, kLongK = 2064, kColumns = 16;

class Int8 : public OnEachBackend<> {
 protected:
  // Bytes of the whole range. Every other line lies at one of its ends, so that sums pass 2^24.
  static std::vector<float> draw(memory::dim lines, int low) {
    std::mt19937 random(lines);
    std::vector<float> values(lines * kLongK);
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t line = i / kLongK;
      const auto near = static_cast<int>(random() % (line % 2 == 0 ? 256 : 8));
      values[i] = static_cast<float>(line % 4 == 1 ? low + near : low + 255 - near);
    }
    return values;
  }

  // For a product whose weights have a line for each column, and whose dst is row-major.
  void expect_exact(primitive_desc descriptor, const std::function<memory::desc(const memory::desc&)>& by_lines) const {
    const std::vector<float> src = draw(kRows, descriptor.src_desc().get_data_type() == dt::u8 ? 0 : -128);
    const std::vector<float> weights = draw(kColumns, -128);
    std::vector<int32_t> expected(kRows * kColumns);
    for (memory::dim i = 0; i < kRows * kColumns * kLongK; ++i)
      expected[i / kLongK] +=
          static_cast<int32_t>(src[i / kLongK / kColumns * kLongK + i % kLongK] * weights[i % (kColumns * kLongK)]);
    ASSERT_GT(*std::max_element(expected.begin(), expected.end()), 1 << 24);
    do {
      const memory dst(descriptor.dst_desc(), eng);
      stream queue(eng);
      primitive(descriptor)
          .execute(queue,
                   {{ANYDNN_ARG_SRC, make_memory(descriptor.src_desc(), eng, src)},
                    {ANYDNN_ARG_WEIGHTS,
                     make_memory(by_lines(descriptor.weights_desc()), eng, weights).view(descriptor.weights_desc())},
                    {ANYDNN_ARG_DST, dst}});
      queue.wait();
      auto* sums = dst.map_data<int32_t>();
      EXPECT_EQ(std::vector(sums, sums + expected.size()), expected) << descriptor.impl_info_str();
      dst.unmap_data(sums);
    } while (descriptor.next_impl());
  }
};

TEST_P(Int8, SumsKeepTheirLastBit) {
  for (const dt type : {dt::s8, dt::u8}) {
    expect_exact(convolution_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::convolution_direct,
                                                     {{kRows, kLongK, 1}, type, tag::nwc},
                                                     {{kColumns, kLongK, 1}, dt::s8, tag::owi},
                                                     {{kRows, kColumns, 1}, dt::s32, tag::nwc}, {1}, {0}, {0}),
                 [](const memory::desc& weights) { return weights; });
    expect_exact(matmul::primitive_desc(eng, {{kRows, kLongK}, type, tag::ab}, {{kLongK, kColumns}, dt::s8, tag::ba},
                                        {{kRows, kColumns}, dt::s32, tag::ab}),
                 [](const memory::desc& weights) {
                   return weights.permute_axes({1, 0});
                 });
  }
}

TEST_P(Int8, ScalesThatAreMissingOrDoNotFitAreNamed) {
  const memory::desc bytes({4, 4}, dt::s8, tag::ab);
  primitive_attr attr;
  attr.set_scales_mask(ANYDNN_ARG_WEIGHTS, 2);
  const matmul product({eng, bytes, bytes, bytes, attr});
  std::unordered_map<int, memory> args{
      {ANYDNN_ARG_SRC, {bytes, eng}}, {ANYDNN_ARG_WEIGHTS, {bytes, eng}}, {ANYDNN_ARG_DST, {bytes, eng}}};
  const std::string name = "ANYDNN_ARG_ATTR_SCALES|ANYDNN_ARG_WEIGHTS";
  EXPECT_TRUE(fails([&] { product.execute(stream(eng), args); }, anydnn_invalid_arguments, {name, "missing"}));
  args[ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS] = memory({{3}, dt::f32, tag::x}, eng);
  EXPECT_TRUE(fails([&] { product.execute(stream(eng), args); }, anydnn_invalid_arguments, {name, "4 dense"}));
  attr.set_scales_mask(ANYDNN_ARG_WEIGHTS, 4);
  EXPECT_TRUE(fails([&] { matmul::primitive_desc(eng, bytes, bytes, bytes, attr); }, anydnn_invalid_arguments,
                    {name, "mask", "2 dimensions"}));
}

ON_EACH_BACKEND(Int8);

}  // namespace
}  // namespace anydnn::test
