// What benchdnn cannot say of the matrix products: their refusals, run-time dimensions, and planes in one buffer.
#include "support/support.hpp"

namespace anydnn::test {
namespace {

using desc = memory::desc;
using dims = memory::dims;
using testing::ElementsAre;

constexpr auto kInvalid = anydnn_invalid_arguments;
constexpr memory::dim kOpen = ANYDNN_RUNTIME_DIM_VAL;
constexpr int kImaginary = ANYDNN_ARG_IMAGINARY;

desc plain(const dims& sizes) { return {sizes, dt::f32, dims()}; }

class Matmul : public testing::Test {
 protected:
  std::function<void()> describing(const dims& src, const dims& weights, const dims& dst, const dims& bias = {}) {
    return [=, this] { matmul::primitive_desc(eng, plain(src), plain(weights), plain(bias), plain(dst)); };
  }
  memory tensor(const dims& sizes, const std::vector<float>& values = {}) const {
    return make_memory(plain(sizes), eng, values.empty() ? pattern(plain(sizes)) : values);
  }

  engine eng{engine::kind::cpu, 0};
  stream queue{eng};
};

TEST_F(Matmul, ShapesThatDisagreeNameBothTensors) {
  EXPECT_TRUE(fails(describing({2, 3}, {4, 5}, {2, 5}), kInvalid, {"src f32:ab:2x3", "weights f32:ab:4x5", "K"}));
  EXPECT_TRUE(fails(describing({2, 3}, {3, 5}, {4, 5}), kInvalid, {"src f32:ab:2x3", "dst f32:ab:4x5", "M"}));
  EXPECT_TRUE(fails(describing({2, 3}, {3, 5}, {2, 6}), kInvalid, {"weights f32:ab:3x5", "dst f32:ab:2x6", "N"}));
  EXPECT_TRUE(fails(describing({2, 2, 3}, {3, 3, 5}, {3, 2, 5}), kInvalid, {"src", "dst", "dimension 0"}));
  EXPECT_TRUE(fails(describing({1, 2, 3}, {1, 3, 5}, {3, 2, 5}), kInvalid, {"dst", "larger than both"}));
  EXPECT_TRUE(fails(describing({2, 3}, {1, 3, 5}, {2, 5}), kInvalid, {"weights", "rank of dst"}));
  EXPECT_TRUE(fails(describing({2, 3}, {3, 5}, {2, 5}, {1, 4}), kInvalid, {"bias is 1x4", "dst 2x5"}));
  EXPECT_TRUE(fails(describing({kOpen, 3}, {3, 5}, {2, 5}), kInvalid, {"src f32:ab:?x3", "dst", "M"}));

  const auto dual = [&](const dual_branch& second) {
    return [=, this] { dual_matmul::primitive_desc(eng, plain({2, 3}), {plain({3, 5})}, second, plain({2, 5})); };
  };
  EXPECT_TRUE(fails(dual({plain({3, 2})}), kInvalid, {"second.weights f32:ab:3x2", "dst f32:ab:2x5"}));
  EXPECT_TRUE(
      fails(dual({.weights = plain({3, 1}), .dst = plain({2, 1})}), kInvalid, {"second.dst", "dst f32:ab:2x5"}));
  EXPECT_TRUE(fails(dual({.weights = plain({3, 5}), .bias = plain({3, 5})}), kInvalid, {"second.bias", "dst 2x5"}));

  const auto complex = [&](const complex_options& options) {
    return [=, this] { complex_matmul::primitive_desc(eng, plain({2, 3}), plain({3, 5}), {}, plain({2, 5}), options); };
  };
  EXPECT_TRUE(fails(complex({.src_op = complex_op::transpose}), kInvalid, {"src", "weights", "K"}));
  EXPECT_TRUE(fails(complex({.beta = {0, 1}}), kInvalid, {"addend", "beta"}));
}

TEST_F(Matmul, AttributesBeyondTheirLimits) {
  primitive_attr attr;
  EXPECT_TRUE(fails([&] { attr.set_split_k(split_k_kind::serial, 1025); }, kInvalid, {"1025", "1024"}));
  EXPECT_TRUE(fails([&] { attr.set_scales(ANYDNN_ARG_WEIGHTS, 3, {2, 0}); }, kInvalid, {"groups", "2x0"}));
  attr.set_scales(ANYDNN_ARG_WEIGHTS, 3, {2, 1});
  const auto describe = [&](dt weights) {
    return [&, weights] {
      matmul::primitive_desc(eng, plain({2, 3}), {{3, 5}, weights, tag::ab}, plain({2, 5}), attr);
    };
  };
  EXPECT_TRUE(
      fails(describe(dt::f32), kInvalid, {"ANYDNN_ARG_ATTR_SCALES|ANYDNN_ARG_WEIGHTS", "groups of 2x1", "3x5"}));
  EXPECT_TRUE(fails(describe(dt::s8), anydnn_unimplemented, {"apply_to_int"}));
  EXPECT_TRUE(
      fails([&] { describe_conv(eng, {}, attr); }, anydnn_unimplemented, {"only the matrix products and reorder"}));
}

TEST_F(Matmul, ResultsThatOverlapNameBothTensors) {
  const desc square = plain({4, 4});
  const std::array m{tensor({4, 4}), tensor({4, 4}), tensor({4, 4}), tensor({4, 4})};
  const auto running = [&](const primitive_desc& descriptor, const std::unordered_map<int, memory>& args) {
    return [=, this] { primitive(descriptor).execute(queue, args); };
  };
  EXPECT_TRUE(fails(running(matmul::primitive_desc(eng, square, square, square),
                            {{ANYDNN_ARG_SRC, m[0]}, {ANYDNN_ARG_WEIGHTS, m[1]}, {ANYDNN_ARG_DST, m[0]}}),
                    kInvalid, {"ANYDNN_ARG_DST overlaps ANYDNN_ARG_SRC"}));
  EXPECT_TRUE(
      fails(running(dual_matmul::primitive_desc(eng, square, {.weights = square, .dst = square}, {square}, square),
                    {{ANYDNN_ARG_SRC, m[0]},
                     {ANYDNN_ARG_WEIGHTS_0, m[1]},
                     {ANYDNN_ARG_WEIGHTS_1, m[2]},
                     {ANYDNN_ARG_BRANCH_0, m[2]},
                     {ANYDNN_ARG_DST, m[3]}}),
            kInvalid, {"ANYDNN_ARG_BRANCH_0 overlaps ANYDNN_ARG_WEIGHTS_1"}));
  // The addend may be dst, but not with its planes exchanged.
  EXPECT_TRUE(fails(running(complex_matmul::primitive_desc(eng, square, square, square, square, {.beta = {1}}),
                            {{ANYDNN_ARG_SRC, m[0]},
                             {ANYDNN_ARG_SRC | kImaginary, m[0]},
                             {ANYDNN_ARG_WEIGHTS, m[1]},
                             {ANYDNN_ARG_WEIGHTS | kImaginary, m[1]},
                             {ANYDNN_ARG_SRC_2, m[3]},
                             {ANYDNN_ARG_SRC_2 | kImaginary, m[2]},
                             {ANYDNN_ARG_DST, m[2]},
                             {ANYDNN_ARG_DST | kImaginary, m[3]}}),
                    kInvalid, {"ANYDNN_ARG_DST overlaps ANYDNN_ARG_SRC_2|ANYDNN_ARG_IMAGINARY"}));
  EXPECT_EQ(values_of(m[0]), pattern(square));
}

TEST_F(Matmul, RunTimeDimensionsComeWithEachExecution) {
  const desc rows({kOpen, 2}, dt::f32, dims{kOpen, 1});
  EXPECT_EQ(rows.get_dims(), (dims{kOpen, 2}));
  EXPECT_EQ(rows.get_strides(), (dims{kOpen, 1}));
  EXPECT_EQ(rows.get_size(), ANYDNN_RUNTIME_SIZE_VAL);
  const matmul::primitive_desc descriptor(eng, rows, {{2, 2}, dt::f32, tag::any}, rows);
  const memory weights = make_memory(descriptor.weights_desc(), eng, {1, 2, 3, 4});
  const auto product = [&](const memory& src, const memory& dst) {
    matmul(descriptor).execute(queue, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_DST, dst}});
    return values_of(dst);
  };
  EXPECT_THAT(product(tensor({1, 2}, {1, 1}), tensor({1, 2})), ElementsAre(4, 6));
  EXPECT_THAT(product(make_memory({{2, 2}, dt::f32, dims{5, 1}}, eng, {1, 0, 0, -1}), tensor({2, 2})),
              ElementsAre(1, 2, -3, -4));

  EXPECT_TRUE(fails([&] { product(tensor({3, 2}), tensor({4, 2})); }, kInvalid, {"src f32:ab:3x2", "dst f32:ab:4x2"}));
  EXPECT_TRUE(fails(
      [&] {
        product(tensor({3, 3}), tensor({3, 2}));
      },
      kInvalid, {"ANYDNN_ARG_SRC is f32:ab:3x3", "?x2"}));
  EXPECT_TRUE(fails([&] { memory(rows, eng); }, kInvalid, {"known sizes"}));
  EXPECT_TRUE(fails(
      [&] {
        inner_product_forward::primitive_desc(eng, prop_kind::forward, rows, {{2, 2}, dt::f32, tag::ab}, rows);
      },
      anydnn_unimplemented, {"src is f32:ab:?x2", "no run-time dimensions"}));

  const reorder transposing({eng, rows, eng, {{kOpen, 2}, dt::f32, tag::ba}});
  const memory columns({{3, 2}, dt::f32, tag::ba}, eng);
  transposing.execute(queue, tensor({3, 2}), columns);
  EXPECT_EQ(values_of(columns), pattern(plain({3, 2})));
}

TEST_F(Matmul, PlanesMayBeInterleaved) {
  const desc plane({1, 2}, dt::f32, dims{4, 2});
  const desc column({2, 1}, dt::f32, dims{2, 1});
  const memory src = tensor({5}, {1, 2, 3, 4, 0});  // 1 + 2i, 3 + 4i
  const memory dst = tensor({2});
  complex_matmul({eng, plane, column, {}, plain({1, 1}), {.weights_op = complex_op::conjugate}})
      .execute(queue, {{ANYDNN_ARG_SRC, src.view(plane)},
                       {ANYDNN_ARG_SRC | kImaginary, src.view(plane, 4)},
                       {ANYDNN_ARG_WEIGHTS, src.view(column)},
                       {ANYDNN_ARG_WEIGHTS | kImaginary, src.view(column, 4)},
                       {ANYDNN_ARG_DST, dst.view(plain({1, 1}), 4)},
                       {ANYDNN_ARG_DST | kImaginary, dst.view(plain({1, 1}))}});
  EXPECT_THAT(values_of(dst), ElementsAre(0, 30));
}

}  // namespace
}  // namespace anydnn::test
