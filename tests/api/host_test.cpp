// The library works in whatever state the host program is in: its floating-point mode, its locale, and its way of
// ending.
#include <cfenv>
#include <clocale>

#include "support/program.hpp"

namespace anydnn::test {
namespace {

using testing::Each;
using testing::HasSubstr;

TEST(FloatMode, NeitherChangesResultsNorIsChanged) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc reals({1 << 20}, dt::f32, tag::a), bytes({1 << 20}, dt::s8, tag::a);
  std::vector<float> from(1 << 20, 2.25F);
  std::vector<int8_t> to(1 << 20);
  for (const int mode : {FE_UPWARD, FE_TONEAREST}) {
    reorder::primitive_desc descriptor(cpu, reals, cpu, bytes);
    do {
      std::fesetround(mode);
      reorder(descriptor).execute(stream(cpu), memory(reals, cpu, from.data()), memory(bytes, cpu, to.data()));
      EXPECT_EQ(std::fegetround(), mode);
      std::fesetround(FE_TONEAREST);
      EXPECT_EQ(std::count(to.begin(), to.end(), 2), 1 << 20) << descriptor.impl_info_str();
    } while (descriptor.next_impl());
  }
}

TEST(Verbose, ReportsAnArgumentThatThePrimitiveLacks) {
  const ScopedVariable verbose("ANYDNN_VERBOSE", "jit");
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc square({2, 2}, dt::f32, tag::ab);
  const memory ones = make_memory(square, cpu, {1, 1, 1, 1});
  const memory result(square, cpu);
  testing::internal::CaptureStdout();
  matmul(matmul::primitive_desc(cpu, square, square, square))
      .execute(stream(cpu),
               {{ANYDNN_ARG_SRC, ones}, {ANYDNN_ARG_WEIGHTS, ones}, {ANYDNN_ARG_BIAS, ones}, {ANYDNN_ARG_DST, result}});
  EXPECT_THAT(testing::internal::GetCapturedStdout(), HasSubstr("anydnn_verbose,warning,ANYDNN_ARG_BIAS is ignored"));
  EXPECT_THAT(values_of(result), Each(2));
}

using Host = ProgramTest;

TEST_F(Host, MayUnloadAPlugIn) {
  EXPECT_THAT(run("unloading_host", path_of("../lib/libunloaded_plug_in.so")), exits(0, "^2 2 2 $"));
}

TEST_F(Host, MayUseTheLibraryInTheDestructorOfAGlobal) {
  const ScopedVariable backend("ANYDNN_BACKEND", "cpu");
  EXPECT_THAT(run("late_user", ""), exits(0, "^2 2 $"));
}

TEST_F(Host, MayHaveATurkishLocale) {
  const Result made = run("/usr/bin/env", "localedef -i tr_TR -f UTF-8 ./turkish");
  const ScopedVariable locales("LOCPATH", folder().c_str());
  if (std::setlocale(LC_ALL, "turkish") == nullptr) GTEST_SKIP() << "the locale cannot be made: " << made.output;
  const std::string backend = absence_of("ocl").empty() ? "ocl" : "cpu";
  const BackendScope scope(backend.c_str());
  const ScopedVariable verbose("ANYDNN_VERBOSE", "JIT");
  const engine eng(engine::kind::any, 0);
  const auto descriptor = describe_conv(eng, {});
  const auto args = conv_arguments(descriptor);
  testing::internal::CaptureStderr();
  primitive(descriptor).execute(stream(eng), args);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected_conv({}));
  EXPECT_EQ(memory::desc::from_tag({4, 4, 1, 1}, dt::f32, "OIhw2i2o"),
            memory::desc::from_tag({4, 4, 1, 1}, dt::f32, "ABcd2b2a"));
  std::setlocale(LC_ALL, "C");
}

static_assert(ANYDNN_VERSION_MAJOR == 3 && ANYDNN_CPU_RUNTIME == ANYDNN_RUNTIME_TBB &&
              ANYDNN_GPU_RUNTIME != ANYDNN_RUNTIME_SYCL);

TEST(Queries, OfANormalizationAreThoseOfOneDnn) {
  using enum normalization_flags;
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc rows({3, 8}, dt::f32, tag::ab), channels({8}, dt::f32, tag::a), per_row({3}, dt::f32, tag::a);
  const layer_normalization_forward::primitive_desc forward(cpu, prop_kind::forward_training, rows, rows, 1e-5F,
                                                            use_shift | rms_norm);
  EXPECT_EQ(forward.weights_desc(), channels);
  EXPECT_EQ(forward.mean_desc(), per_row);
  EXPECT_EQ(forward.query_md(query::dst_md, 1), per_row);
  EXPECT_EQ(forward.query_md(query::dst_md, 2), per_row);
  EXPECT_TRUE(forward.src_desc(1).is_zero());
  const batch_normalization_backward::primitive_desc backward(cpu, prop_kind::backward, rows, rows, rows, 1e-5F,
                                                              use_scale, {});
  EXPECT_EQ(backward.diff_weights_desc(), channels);
  EXPECT_EQ(backward.query_md(query::src_md, 1), channels);
  EXPECT_EQ(backward.src_desc(2), channels);
  const batch_normalization_forward::primitive_desc fused(cpu, prop_kind::forward_inference, rows, rows, 1e-5F,
                                                          fuse_norm_add_relu);
  EXPECT_EQ(fused.src_desc(1), rows);
  EXPECT_EQ(fused.src_desc(3), rows);
}

}  // namespace
}  // namespace anydnn::test
