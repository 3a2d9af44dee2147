// What oneDNN programs rely on. With the names changed back, these tests also pass on oneDNN 3.13.
#include <gmock/gmock.h>

#include <anydnn/anydnn.hpp>
#include <limits>
#include <type_traits>

namespace {

using namespace anydnn;
using dt = memory::data_type;
using tag = memory::format_tag;
using testing::ElementsAre;

static_assert(std::is_same_v<memory::dims, std::vector<int64_t>> && ANYDNN_MAX_NDIMS == 12);
static_assert(std::is_base_of_v<std::exception, error>);
static_assert(prop_kind::forward == prop_kind::forward_training && tag::nChw16c == tag::aBcd16b);
static_assert(ANYDNN_ARG_SRC == ANYDNN_ARG_SRC_0 && ANYDNN_ARG_FROM == ANYDNN_ARG_SRC &&
              ANYDNN_ARG_TO == ANYDNN_ARG_DST);
static_assert(ANYDNN_ARG_DIFF_SHIFT < ANYDNN_ARG_ATTR_SCALES && ANYDNN_ARG_ATTR_SCALES < ANYDNN_ARG_ATTR_ZERO_POINTS &&
              2 * ANYDNN_ARG_ATTR_ZERO_POINTS <= ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(0));
static_assert(ANYDNN_RUNTIME_DIM_VAL + std::numeric_limits<int64_t>::max() == -1);

memory::desc plain(const memory::dims& dims, dt type = dt::f32) { return {dims, type, memory::dims()}; }

class Porting : public testing::Test {
 protected:
  engine eng{engine::kind::cpu, 0};
  stream queue{eng, stream::flags::in_order};
};

TEST_F(Porting, HandlesAreSharedAndCompareByIdentity) {
  memory first;
  EXPECT_FALSE(first || engine() || stream() || primitive() || matmul::primitive_desc());
  first = memory({{3}, dt::f32, {1}}, eng);
  const memory same = first;
  EXPECT_TRUE(same == first && first != memory(first.get_desc(), eng) && first.get_engine() == eng);
  auto* values = first.map_data<float>();
  EXPECT_EQ(values, same.get_data_handle());
  first.unmap_data(values);
  EXPECT_EQ(memory(memory::desc(), eng).get_desc().get_size(), 0U);
  EXPECT_EQ(engine::get_count(eng.get_kind()), 1U);
}

TEST_F(Porting, EveryOverloadOfEveryDescriptorMakesAPrimitive) {
  const memory::desc image = plain({2, 4, 5});
  const memory::desc filters = plain({4, 4, 3});
  const memory::desc bias = plain({4});
  const memory::desc rows = plain({2, 4});
  const memory::desc fc = plain({4, 4, 5});
  const memory::dims one{1};
  const memory::dims dense{0};
  const auto train = prop_kind::forward_training;
  const auto flags = normalization_flags::use_scale | normalization_flags::use_shift;
  const auto direct = algorithm::convolution_direct;
  const auto transposed = algorithm::deconvolution_direct;
  const primitive_attr attr;

  const convolution_forward::primitive_desc conv(eng, train, direct, image, filters, bias, image, one, dense, one, one,
                                                 attr, false);
  const deconvolution_forward::primitive_desc deconv(eng, train, transposed, image, filters, bias, image, one, dense,
                                                     one, one);
  const inner_product_forward::primitive_desc ip(eng, train, image, fc, bias, rows);
  const eltwise_forward::primitive_desc relu(eng, train, algorithm::eltwise_relu, image, image, 0.F);
  const softmax_forward::primitive_desc softmax(eng, train, algorithm::softmax_log, image, image, 1);
  const pooling_forward::primitive_desc pool(eng, train, algorithm::pooling_max, image, image, one, {3}, dense, one,
                                             one);
  const batch_normalization_forward::primitive_desc bnorm(eng, train, image, image, 1e-5F, flags);
  const layer_normalization_forward::primitive_desc lnorm(eng, train, image, image, rows, dt::f32, 1e-5F, flags);
  const std::vector<primitive> net{
      convolution_forward(conv),
      convolution_forward({eng, train, direct, image, filters, image, one, dense, one, one}),
      convolution_forward({eng, train, direct, image, filters, bias, image, one, one, one}),
      convolution_forward({eng, train, direct, image, filters, image, one, one, one}),
      convolution_backward_data({eng, direct, image, filters, image, one, dense, one, one, conv}),
      convolution_backward_data({eng, direct, image, filters, image, one, one, one, conv}),
      convolution_backward_weights({eng, direct, image, filters, bias, image, one, dense, one, one, conv}),
      convolution_backward_weights({eng, direct, image, filters, image, one, dense, one, one, conv}),
      convolution_backward_weights({eng, direct, image, filters, bias, image, one, one, one, conv}),
      convolution_backward_weights({eng, direct, image, filters, image, one, one, one, conv}),
      deconvolution_forward(deconv),
      deconvolution_forward({eng, train, transposed, image, filters, image, one, dense, one, one}),
      deconvolution_forward({eng, train, transposed, image, filters, bias, image, one, one, one}),
      deconvolution_forward({eng, train, transposed, image, filters, image, one, one, one}),
      deconvolution_backward_data({eng, transposed, image, filters, image, one, dense, one, one, deconv}),
      deconvolution_backward_data({eng, transposed, image, filters, image, one, one, one, deconv}),
      deconvolution_backward_weights({eng, transposed, image, filters, bias, image, one, dense, one, one, deconv}),
      deconvolution_backward_weights({eng, transposed, image, filters, image, one, dense, one, one, deconv}),
      deconvolution_backward_weights({eng, transposed, image, filters, bias, image, one, one, one, deconv}),
      deconvolution_backward_weights({eng, transposed, image, filters, image, one, one, one, deconv}),
      inner_product_forward(ip),
      inner_product_forward({eng, train, image, fc, rows}),
      inner_product_backward_data({eng, image, fc, rows, ip}),
      inner_product_backward_weights({eng, image, fc, bias, rows, ip}),
      inner_product_backward_weights({eng, image, fc, rows, ip}),
      matmul({eng, rows, plain({4, 4}), plain({1, 4}), rows}),
      matmul({eng, rows, plain({4, 4}), rows}),
      binary({eng, algorithm::binary_ge, image, plain({1, 4, 1}), image}),
      binary({eng, algorithm::binary_select, image, image, plain({2, 4, 5}, dt::s8), image}),
      reorder({eng, image, eng, {{2, 4, 5}, dt::u8, tag::nwc}}),
      eltwise_forward(relu),
      eltwise_forward({eng, train, algorithm::eltwise_tanh, image, image}),
      eltwise_forward({eng, train, algorithm::eltwise_clip, image, image, 0.F, 6.F}),
      eltwise_backward({eng, algorithm::eltwise_relu, image, image, image, 0.F, relu}),
      softmax_forward(softmax),
      softmax_backward({eng, algorithm::softmax_log, image, image, image, 1, softmax}),
      pooling_forward(pool),
      pooling_backward({eng, algorithm::pooling_max, image, image, one, {3}, dense, one, one, pool}),
      batch_normalization_forward(bnorm),
      batch_normalization_backward({eng, prop_kind::backward, image, image, image, 1e-5F, flags, bnorm}),
      layer_normalization_forward(lnorm),
      layer_normalization_forward({eng, train, image, image, rows, 1e-5F, flags}),
      layer_normalization_forward({eng, train, image, image, dt::f32, 1e-5F, flags}),
      layer_normalization_forward({eng, train, image, image, 1e-5F, flags}),
      layer_normalization_backward({eng, prop_kind::backward, image, image, image, rows, 1e-5F, flags, lnorm})};
  EXPECT_EQ(net.front().get_kind(), primitive::kind::convolution);
  EXPECT_EQ(net.back().get_kind(), primitive::kind::layer_normalization);

  EXPECT_TRUE(conv.src_desc() == image && conv.weights_desc() == filters && conv.bias_desc() == bias);
  EXPECT_TRUE(conv.query_md(query::exec_arg_md, ANYDNN_ARG_DST) == image &&
              conv.query_md(query::weights_md, 1) == bias);
  EXPECT_TRUE(bnorm.mean_desc() == bias && lnorm.variance_desc() == rows);
  EXPECT_FALSE(pool.workspace_desc().is_zero());
  EXPECT_EQ(conv.scratchpad_desc().get_size(), 0U);
}

TEST_F(Porting, AttributesGiveBackWhatTheyWereGiven) {
  post_ops ops;
  ops.append_sum(2, 16777217, dt::s8);
  ops.append_eltwise(algorithm::eltwise_swish, 1, 0);
  ops.append_binary(algorithm::binary_add, plain({1, 4}));
  ops.append_prelu(2);
  primitive_attr attr;
  attr.set_post_ops(ops);
  attr.set_fpmath_mode(fpmath_mode::bf16, true);
  attr.set_scratchpad_mode(scratchpad_mode::user);
  attr.set_accumulation_mode(accumulation_mode::relaxed);
  attr.set_deterministic(true);

  EXPECT_EQ(attr.get_post_ops().len(), 4);
  EXPECT_EQ(attr.get_post_ops().kind(3), primitive::kind::prelu);
  std::tuple<float, int32_t, dt> sum;
  attr.get_post_ops().get_params_sum(0, std::get<0>(sum), std::get<1>(sum), std::get<2>(sum));
  EXPECT_EQ(sum, std::tuple(2.F, 16777217, dt::s8));
  std::pair<fpmath_mode, bool> math;
  attr.get_fpmath_mode(math.first, math.second);
  EXPECT_EQ(math, std::pair(fpmath_mode::bf16, true));
  EXPECT_TRUE(attr.get_scratchpad_mode() == scratchpad_mode::user && attr.get_deterministic() &&
              attr.get_accumulation_mode() == accumulation_mode::relaxed);
}

TEST_F(Porting, ErrorsHaveAStatusUnlessAnEmptyDescriptorIsAllowed) {
  const auto status_of = [&](const memory::desc& weights) {
    EXPECT_FALSE(matmul::primitive_desc(eng, plain({2, 3}), weights, plain({2, 5}), primitive_attr(), true));
    try {
      matmul::primitive_desc(eng, plain({2, 3}), weights, plain({2, 5}));
    } catch (const error& failure) {
      EXPECT_STREQ(failure.message, failure.what());
      return failure.status;
    }
    return anydnn_success;
  };
  EXPECT_EQ(status_of(plain({4, 5})), anydnn_invalid_arguments);
  EXPECT_EQ(status_of(plain({3, 5}, dt::s8)), anydnn_unimplemented);
}

TEST_F(Porting, CompressedWeightsHaveScalesInGroups) {
  primitive_attr attr;
  attr.set_scales(ANYDNN_ARG_WEIGHTS, 3, {32, 1}, dt::f32);
  attr.set_zero_points(ANYDNN_ARG_WEIGHTS, 0, {}, dt::s8);
  attr.set_fpmath_mode(fpmath_mode::bf16, true);
  std::vector<float> src(64, 1);
  std::vector<int8_t> weights(128, 5);
  std::vector<float> scales{1, 2, 10, 20};
  int8_t zero_point = 2;
  std::vector<float> dst(2);
  matmul({eng, plain({1, 64}), plain({64, 2}, dt::s8), plain({1, 2}), attr})
      .execute(queue, {{ANYDNN_ARG_SRC, {plain({1, 64}), eng, src.data()}},
                       {ANYDNN_ARG_WEIGHTS, {plain({64, 2}, dt::s8), eng, weights.data()}},
                       {ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS, {plain({2, 2}), eng, scales.data()}},
                       {ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_WEIGHTS, {plain({1}, dt::s8), eng, &zero_point}},
                       {ANYDNN_ARG_DST, {plain({1, 2}), eng, dst.data()}}});
  queue.wait();
  EXPECT_THAT(dst, ElementsAre(32 * 3 * 11, 32 * 3 * 22));
}

}  // namespace
