#include "common/util/settings.hpp"
#include "support/support.hpp"

namespace anydnn::test {
namespace {

void make_any() { const engine made(engine::kind::any, 0); }

TEST(Environment, ValuesIgnoreCaseAndSpaces) {
  const ScopedVariable backend("ANYDNN_BACKEND", "  Cpu ,\t");
  EXPECT_EQ(engine(engine::kind::any, 0).get_backend(), "cpu");
  EXPECT_EQ(engine::get_count(engine::kind::gpu), 0U);
  EXPECT_TRUE(
      fails([] { engine(engine::kind::gpu, 0); }, anydnn_invalid_arguments, {"cuda: ANYDNN_BACKEND leaves it out"}));
}

TEST(Environment, UnknownValuesListTheValidOnes) {
  const ScopedVariable backend("ANYDNN_BACKEND", "cpu");
  for (const auto& [name, valid] : {std::pair("ANYDNN_BACKEND", "cuda, ocl, cpu"),
                                    {"ANYDNN_VERBOSE", "dispatch, profile, jit"},
                                    {"ANYDNN_MAX_CPU_ISA", "avx2"},
                                    {"ANYDNN_TUNE", "0, 1"},
                                    {"ANYDNN_CACHE_SIZE", "MiB"},
                                    {"ANYDNN_IMPL", "cpu:ref_conv"},
                                    {"ANYDNN_DEVICE", "cpu 0"}}) {
    const ScopedVariable wrong(name, "nonsense");
    EXPECT_TRUE(fails(make_any, anydnn_invalid_arguments, {name, "nonsense", valid}));
  }
}

TEST(Environment, MissingBackendIsAnErrorOnlyWhenAskedFor) {
  const backend_report cuda = list_backends().front();
  if (!cuda.devices.empty()) GTEST_SKIP() << "this machine has a CUDA device";
  EXPECT_NO_THROW(make_any());
  const ScopedVariable backend("ANYDNN_BACKEND", "cuda,cpu");
  EXPECT_TRUE(fails(make_any, anydnn_runtime_error, {"asks for cuda", cuda.absence}));
}

TEST(Environment, CacheFolder) {
  const ScopedVariable base("XDG_CACHE_HOME", "/base");
  const auto folder_for = [](const char* value) {
    const ScopedVariable folder("ANYDNN_CACHE_DIR", value);
    return impl::Settings::from_environment().cache_dir;
  };
  EXPECT_EQ(folder_for(nullptr), "/base/anydnn");
  EXPECT_EQ(folder_for(" OFF"), "");
  EXPECT_EQ(folder_for("/My Cache "), "/My Cache");
}

std::string verbose_output(const char* topics) {
  const ScopedVariable verbose("ANYDNN_VERBOSE", topics);
  const engine cpu(engine::kind::cpu, 0);
  testing::internal::CaptureStdout();
  const auto descriptor = describe_conv(cpu, {});
  primitive(descriptor).execute(stream(cpu), conv_arguments(descriptor));
  return testing::internal::GetCapturedStdout();
}

TEST(Environment, VerboseTopics) {
  using testing::AllOf, testing::ContainsRegex, testing::HasSubstr, testing::Not;
  EXPECT_EQ(verbose_output("0"), "");
  EXPECT_THAT(verbose_output("dispatch"), AllOf(HasSubstr("dispatch,convolution"),
                                                ContainsRegex("cpu:ref_conv: [0-9.]+ us"), Not(HasSubstr("profile"))));
  EXPECT_THAT(verbose_output("1"),
              AllOf(ContainsRegex("profile,cpu:.*kh3sh1dh0ph1.*,[0-9.]+ ms"), Not(HasSubstr("dispatch"))));
}

}  // namespace
}  // namespace anydnn::test
