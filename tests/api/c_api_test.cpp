// The C API: its handles, its errors, and the settings of the process.
#include "support/program.hpp"

namespace anydnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Tells whether a call was refused with a message that has this part.
testing::AssertionResult is_refused(anydnn_status_t status, const std::string& part) {
  if (status == anydnn_invalid_arguments && std::string(anydnn_last_error()).find(part) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << anydnn_status2str(status) << ": " << anydnn_last_error();
}

class CApi : public testing::Test {
 protected:
  const engine cpu{engine::kind::cpu, 0};
  const memory::desc square{{2, 2}, dt::f32, tag::ab};
};

TEST_F(CApi, HandlesCrossInBothDirections) {
  anydnn_primitive_desc_t made = nullptr;
  ASSERT_EQ(
      anydnn_eltwise_forward_primitive_desc_create(&made, cpu.get(), anydnn_forward_inference, anydnn_eltwise_linear,
                                                   square.get(), square.get(), 2, 1, nullptr),
      anydnn_success);
  const primitive_desc descriptor(made);
  EXPECT_EQ(descriptor.get_alpha(), 2);
  EXPECT_TRUE(anydnn_memory_desc_equal(anydnn_primitive_desc_query_md(made, anydnn_query_dst_md, 0), square.get()));
  EXPECT_EQ(anydnn_primitive_desc_query_md(made, anydnn_query_weights_md, 0), nullptr);

  const primitive linear(descriptor);
  const memory data = make_memory(square, cpu, {1, 2, 3, 4});
  const stream queue(cpu);
  const std::array<anydnn_exec_arg_t, 2> args{{{ANYDNN_ARG_SRC, data.get()}, {ANYDNN_ARG_DST, data.get()}}};
  ASSERT_EQ(anydnn_primitive_execute(linear.get(), queue.get(), 2, args.data()), anydnn_success);
  EXPECT_THAT(values_of(data), ElementsAre(3, 5, 7, 9));
  EXPECT_TRUE(is_refused(anydnn_primitive_execute(linear.get(), queue.get(), 1, args.data()), "ANYDNN_ARG_DST"));
}

TEST_F(CApi, ADescriptorAnswersQueriesAndRunsOutOfImplementations) {
  const anydnn_dim_t* sizes = nullptr;
  int rank = 0;
  ASSERT_EQ(anydnn_memory_desc_query(square.get(), anydnn_query_ndims_s32, &rank), anydnn_success);
  ASSERT_EQ(anydnn_memory_desc_query(square.get(), anydnn_query_strides, static_cast<void*>(&sizes)), anydnn_success);
  EXPECT_THAT(std::vector(sizes, sizes + rank), ElementsAre(2, 1));

  const matmul::primitive_desc product(cpu, square, square, square);
  while (anydnn_primitive_desc_next_impl(product.get()) == anydnn_success) {
  }
  EXPECT_EQ(anydnn_primitive_desc_next_impl(product.get()), anydnn_last_impl_reached);
  EXPECT_THAT(product.impl_info_str(), HasSubstr("ref"));
}

TEST_F(CApi, ARecurrentDescriptorTakesNullForAbsentTensors) {
  const memory::desc sequence({3, 2, 4}, dt::f32, tag::tnc);
  const memory::desc weights({1, 1, 4, 3, 4}, dt::f32, tag::ldigo);
  anydnn_primitive_desc_t made = nullptr;
  ASSERT_EQ(anydnn_gru_forward_primitive_desc_create(
                &made, cpu.get(), anydnn_forward_inference, anydnn_unidirectional_right2left, sequence.get(), nullptr,
                weights.get(), weights.get(), nullptr, sequence.get(), nullptr, 0, nullptr),
            anydnn_success);
  const primitive_desc descriptor(made);
  EXPECT_EQ(descriptor.get_direction(), rnn_direction::unidirectional_right2left);
  EXPECT_EQ(descriptor.arg_desc(ANYDNN_ARG_WEIGHTS_ITER), weights);
  EXPECT_FALSE(descriptor.arg_desc(ANYDNN_ARG_SRC_ITER));
}

TEST_F(CApi, ANullOrDestroyedHandleIsAnError) {
  const std::array<anydnn_dim_t, 2> sizes{2, 2};
  anydnn_memory_desc_t desc = nullptr;
  EXPECT_TRUE(is_refused(anydnn_memory_desc_create_with_tag(nullptr, 2, sizes.data(), anydnn_f32, anydnn_ab), "null"));
  EXPECT_TRUE(is_refused(anydnn_memory_desc_create_with_tag(&desc, 2, nullptr, anydnn_f32, anydnn_ab), "dims is null"));
  EXPECT_TRUE(
      is_refused(anydnn_memory_desc_create_with_tag(&desc, 13, sizes.data(), anydnn_f32, anydnn_ab), "0 to 12"));
  EXPECT_EQ(desc, nullptr);
  EXPECT_TRUE(is_refused(anydnn_stream_wait(nullptr), "stream is null"));
  EXPECT_TRUE(is_refused(anydnn_engine_destroy(cpu.get()), "borrowed"));

  ASSERT_EQ(anydnn_memory_desc_create_with_tag(&desc, 2, sizes.data(), anydnn_f32, anydnn_ab), anydnn_success);
  EXPECT_EQ(anydnn_memory_desc_destroy(desc), anydnn_success);
  EXPECT_TRUE(is_refused(anydnn_memory_desc_destroy(desc), "destroyed"));
  EXPECT_EQ(anydnn_memory_desc_destroy(nullptr), anydnn_success);
}

TEST(Settings, TakeEffectAndRefuseBadValues) {
  EXPECT_EQ(version()->major, ANYDNN_VERSION_MAJOR);
  EXPECT_STREQ(anydnn_dt2str(anydnn_bf16), "bf16");
  EXPECT_EQ(set_verbose(3), status::invalid_arguments);
  EXPECT_EQ(set_num_threads(-1), status::invalid_arguments);
  EXPECT_THAT(anydnn_last_error(), HasSubstr("-1"));

  ASSERT_EQ(set_default_fpmath_mode(fpmath_mode::tf32), status::success);
  EXPECT_EQ(primitive_attr().get_fpmath_mode(), fpmath_mode::tf32);
  set_default_fpmath_mode(fpmath_mode::strict);

  const cpu_isa widest = get_effective_cpu_isa();
  ASSERT_EQ(set_max_cpu_isa(cpu_isa::avx2), status::success);
  EXPECT_EQ(get_effective_cpu_isa(), std::min(widest, cpu_isa::avx2));
  set_max_cpu_isa(cpu_isa::isa_default);
  ASSERT_EQ(set_cpu_isa_hints(cpu_isa_hints::prefer_ymm), status::success);
  EXPECT_EQ(get_cpu_isa_hints(), cpu_isa_hints::prefer_ymm);
  EXPECT_EQ(get_effective_cpu_isa(), std::min(widest, cpu_isa::avx2));
  set_cpu_isa_hints(cpu_isa_hints::no_hints);
  EXPECT_EQ(get_effective_cpu_isa(), widest);

  EXPECT_EQ(set_jit_profiling_flags(0), status::success);
  EXPECT_EQ(set_jit_profiling_flags(2), status::unimplemented);
}

using CProgram = ProgramTest;

TEST_F(CProgram, MultipliesTwoMatrices) {
  const ScopedVariable backend("ANYDNN_BACKEND", "cpu");
  EXPECT_THAT(run("first_c_program", ""), exits(0, "the product is 3 0 7 0"));
}

}  // namespace
}  // namespace anydnn::test
