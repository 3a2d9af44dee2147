// The narrow types, compressed weights, dropout and host scalars, on values that are worked out by hand.
#include <cmath>
#include <numeric>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using u32 = uint32_t;
using u64 = uint64_t;
#define FUNC inline
#include "common/formulas/dropout.h"
#undef FUNC

using testing::ElementsAre;
using testing::IsNan;
constexpr int kScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS;

memory::desc plain(const memory::dims& sizes, dt type = dt::f32) { return {sizes, type, memory::dims()}; }

class NarrowTypes : public OnEachBackend<> {
 protected:
  memory holding(const memory::desc& desc, const std::vector<float>& values) const {
    memory tensor(desc, eng);
    copy_from_host(stream(eng), tensor, values);
    return tensor;
  }
  std::vector<float> rounded(dt type, const std::vector<float>& values) const {
    return copy_to_host(stream(eng), holding(plain({std::ssize(values)}, type), values));
  }
  matmul::primitive_desc grouped_product(memory::dim k, memory::dim group, memory::dim n = 2) const {
    primitive_attr attr;
    attr.set_fpmath_mode(fpmath_mode::strict, true);
    attr.set_scales(ANYDNN_ARG_WEIGHTS, 3, {group, 1});
    attr.set_scratchpad_mode(scratchpad_mode::user);
    return {eng, plain({1, k}, dt::bf16), {{k, n}, dt::u4, tag::ba}, plain({1, n}), attr};
  }
};
ON_EACH_BACKEND(NarrowTypes);

TEST_P(NarrowTypes, EachEndsItsRangeInItsOwnWay) {
  EXPECT_THAT(rounded(dt::f8_e4m3, {256, 448, 464, 465, HUGE_VALF, 0x1p-10F, 0x3p-10F}),
              ElementsAre(256, 448, 448, IsNan(), IsNan(), 0, 0x1p-8F));
  EXPECT_THAT(rounded(dt::f8_e5m2, {57344, 61439, -61440, 1.125}), ElementsAre(57344, 57344, -HUGE_VALF, 1));
  EXPECT_THAT(rounded(dt::f4_e2m1, {0.25, 0.75, 2.5, 5, -100, NAN, 3.5}), ElementsAre(0, 1, 2, 4, -6, 6, 4));
  EXPECT_THAT(rounded(dt::e8m0, {1.99F, 2, HUGE_VALF}), ElementsAre(1, 2, IsNan()));
  EXPECT_THAT(rounded(dt::s4, {-9, 2.5, 7.5, NAN}), ElementsAre(-8, 2, 7, 0));
}

TEST_P(NarrowTypes, TheEvenElementIsTheLowHalfOfItsByte) {
  const memory nibbles = holding(plain({2, 3}, dt::u4), {1, 2, 3, 4, 5, 15});
  EXPECT_EQ(plain({3, 3}, dt::u4).get_size(), 5U);
  EXPECT_THAT(values_of(nibbles.view(plain({3}, dt::u8))), ElementsAre(0x21, 0x43, 0xf5));
  const memory second_row = nibbles.view(nibbles.get_desc().submemory_desc({1, 3}, {1, 0}));
  EXPECT_TRUE(fails([&] { copy_to_host(stream(eng), second_row); }, anydnn_invalid_arguments,
                    {"ANYDNN_ARG_SRC", "middle of a byte"}));
  EXPECT_TRUE(fails(
      [&] {
        holding({{2, 2}, dt::u4, memory::dims{3, 1}}, {1, 2, 3, 4});
      },
      anydnn_unimplemented, {"4 bits", "gaps"}));
}

TEST_P(NarrowTypes, EachGroupHasItsScaleAndNothingIsExpanded) {
  const matmul::primitive_desc product = grouped_product(256, 128);
  EXPECT_THAT(product.impl_info_str(), testing::HasSubstr("stream"));
  EXPECT_LT(grouped_product(4096, 128, 4096).scratchpad_desc().get_size(), 1U << 20);  // A copy would have 2^25 bytes.
  const memory dst(product.dst_desc(), eng);
  const stream queue(eng);
  matmul(product).execute(queue, {{ANYDNN_ARG_SRC, holding(product.src_desc(), std::vector(256, 1.F))},
                                  {ANYDNN_ARG_WEIGHTS, holding(product.weights_desc(), std::vector(512, 1.F))},
                                  {kScales, holding(plain({2, 2}), {1, 3, 2, 4})},
                                  {ANYDNN_ARG_SCRATCHPAD, memory(product.scratchpad_desc(), eng)},
                                  {ANYDNN_ARG_DST, dst}});
  EXPECT_THAT(copy_to_host(queue, dst), ElementsAre(384, 896));
  EXPECT_TRUE(fails([&] { grouped_product(48, 32); }, anydnn_invalid_arguments, {"groups of 32x1", "do not divide"}));
}

// One byte in column n of the weights is n, and the rest is 0. So a row of ones gives the value of each code.
TEST_P(NarrowTypes, AProductReadsEveryCodeOfItsWeights) {
  const stream queue(eng);
  primitive_attr attr;
  attr.set_fpmath_mode(fpmath_mode::strict, true);
  for (const dt type : {dt::f8_e4m3, dt::f8_e5m2, dt::f4_e2m1, dt::s4, dt::s8}) {
    constexpr memory::dim kCodes = 256;
    const memory::dim k = type == dt::f4_e2m1 || type == dt::s4 ? 64 : 32;
    std::vector<float> bytes(kCodes * 32);
    for (memory::dim n = 0; n < kCodes; ++n) bytes[n * 32 + n % 32] = static_cast<float>(n);
    const memory stored = holding(plain({kCodes, 32}, dt::u8), bytes);
    const std::vector<float> values = copy_to_host(queue, stored.view(plain({kCodes, k}, type)));
    std::vector<float> expected(kCodes);
    for (size_t i = 0; i < values.size(); ++i) expected[i / k] += values[i];

    for (const dt real : {dt::bf16, dt::f16}) {
      const matmul::primitive_desc product(eng, plain({1, k}, real), {{k, kCodes}, type, tag::ba}, plain({1, kCodes}),
                                           attr);
      const memory dst(product.dst_desc(), eng);
      matmul(product).execute(queue, {{ANYDNN_ARG_SRC, holding(product.src_desc(), std::vector(k, 1.F))},
                                      {ANYDNN_ARG_WEIGHTS, stored.view(product.weights_desc())},
                                      {ANYDNN_ARG_DST, dst}});
      EXPECT_THAT(copy_to_host(queue, dst), testing::Pointwise(testing::NanSensitiveFloatEq(), expected))
          << to_string(type) << " under " << to_string(real) << " on " << product.impl_info_str();
      if (is_slow_to_compile()) return;
    }
  }
}

TEST_P(NarrowTypes, AZeroPointThatBf16LacksIsTakenOffExactly) {
  primitive_attr attr;
  attr.set_fpmath_mode(fpmath_mode::strict, true);
  attr.set_zero_points_mask(ANYDNN_ARG_WEIGHTS, 2);
  const matmul::primitive_desc product(eng, plain({1, 32}, dt::bf16), {{32, 4}, dt::u8, tag::ba}, plain({1, 4}), attr);
  const memory dst(product.dst_desc(), eng);
  const stream queue(eng);
  matmul(product).execute(
      queue, {{ANYDNN_ARG_SRC, holding(product.src_desc(), std::vector(32, 1.F))},
              {ANYDNN_ARG_WEIGHTS, holding(product.weights_desc(), std::vector(128, 201.F))},
              {ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_WEIGHTS, holding(plain({4}, dt::s32), {301, -3, 713, -311})},
              {ANYDNN_ARG_DST, dst}});
  EXPECT_THAT(copy_to_host(queue, dst), ElementsAre(32 * -100, 32 * 204, 32 * -512, 32 * 512));
}

TEST_P(NarrowTypes, ScalesMayLieOffAlignmentWhereTheWeightsDoNot) {
  constexpr memory::dim kColumns = 16, kGroup = 128;
  const matmul::primitive_desc product = grouped_product(2 * kGroup, kGroup, kColumns);
  std::vector<float> numbers(1 + 2 * kColumns);
  std::iota(numbers.begin(), numbers.end(), 0.F);
  const memory all_scales = holding(plain({std::ssize(numbers)}), numbers);
  const memory dst(product.dst_desc(), eng);
  const stream queue(eng);
  for (const int first : {0, 1}) {
    matmul(product).execute(
        queue, {{ANYDNN_ARG_SRC, holding(product.src_desc(), std::vector(2 * kGroup, 1.F))},
                {ANYDNN_ARG_WEIGHTS, holding(product.weights_desc(), std::vector(2 * kGroup * kColumns, 3.F))},
                {kScales, all_scales.view(plain({2, kColumns}), first * sizeof(float))},
                {ANYDNN_ARG_SCRATCHPAD, memory(product.scratchpad_desc(), eng)},
                {ANYDNN_ARG_DST, dst}});
    std::vector<float> expected(kColumns);
    for (int n = 0; n < kColumns; ++n) expected[n] = 3 * kGroup * (numbers[first + n] + numbers[first + kColumns + n]);
    EXPECT_EQ(copy_to_host(queue, dst), expected);
  }
}

TEST_P(NarrowTypes, SmallProductsOfFp8SurviveALargeOne) {
  std::vector<float> values(4097, 1);
  values[0] = 448;
  const matmul::primitive_desc product(eng, plain({1, 4097}, dt::f8_e4m3), plain({4097, 1}, dt::f8_e4m3),
                                       plain({1, 1}));
  const memory dst(product.dst_desc(), eng);
  const stream queue(eng);
  matmul(product).execute(queue, {{ANYDNN_ARG_SRC, holding(product.src_desc(), values)},
                                  {ANYDNN_ARG_WEIGHTS, holding(product.weights_desc(), values)},
                                  {ANYDNN_ARG_DST, dst}});
  // The tensor cores may drop the small products that share a block of 128 with the large one.
  const float lost = std::string_view(product.impl_info_str()).starts_with("cuda:fp8_") ? 128 : 0;
  EXPECT_THAT(copy_to_host(queue, dst), ElementsAre(testing::FloatNear(204800, lost)));
}

using HostScalars = NarrowTypes;
ON_EACH_BACKEND(HostScalars);

TEST_P(HostScalars, ServeAsScalesAndOperands) {
  const memory::desc scalar = memory::desc::host_scalar(dt::f32);
  primitive_attr attr;
  attr.set_host_scale(ANYDNN_ARG_SRC_0);
  const memory data = holding(plain({2, 2}), {1, 2, 3, 4});
  const binary add({eng, algorithm::binary_add, data.get_desc(), scalar, data.get_desc(), attr});
  const memory addend(scalar, 5.F);
  addend.set_host_scalar_value(addend.get_host_scalar_value<float>() * 2);
  const stream queue(eng);
  add.execute(queue, {{ANYDNN_ARG_SRC_0, data},
                      {ANYDNN_ARG_SRC_1, addend},
                      {ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC_0, memory(scalar, 2.F)},
                      {ANYDNN_ARG_DST, data}});
  EXPECT_THAT(copy_to_host(queue, data), ElementsAre(12, 14, 16, 18));
  EXPECT_EQ(scalar.get_format_kind(), memory::format_kind::host_scalar);
  EXPECT_TRUE(fails([&] { memory(scalar, 1.); }, anydnn_invalid_arguments, {"8 bytes", "f32"}));
  EXPECT_TRUE(fails([&] { memory(plain({1}), 1.F); }, anydnn_invalid_arguments, {"host_scalar"}));
}

// The counter and key are digits of pi, as in the published test of Philox4x32-10.
TEST(Dropout, HasTheKnownAnswerOfItsGenerator) {
  std::array<u32, 4> words{};
  dropout_words(words.data(), 0x0370734413198a2e, 0x299f31d0a4093822, 0x85a308d3243f6a88);
  EXPECT_THAT(words, ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
  EXPECT_EQ(dropout_threshold(dropout_probability(7)), UINT32_MAX);
  EXPECT_EQ(dropout_threshold(0.5F), UINT32_MAX / 2);
}

TEST(Dropout, IsRefusedWhereItDoesNotApply) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc data = plain({2, 3});
  primitive_attr attr;
  attr.set_dropout(plain({3, 2}, dt::u8));
  EXPECT_TRUE(fails([&] { binary::primitive_desc(cpu, algorithm::binary_add, data, data, data, attr); },
                    anydnn_unimplemented, {"dropout"}));
  EXPECT_TRUE(fails(
      [&] { softmax_forward::primitive_desc(cpu, prop_kind::forward, algorithm::softmax_log, data, data, 1, attr); },
      anydnn_invalid_arguments, {"mask of dropout", "2x3"}));
  EXPECT_TRUE(fails([&] { attr.set_dropout(data); }, anydnn_invalid_arguments, {"must be u8"}));
}

}  // namespace
}  // namespace anydnn::test
