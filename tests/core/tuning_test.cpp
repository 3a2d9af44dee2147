// Choosing by the clock, and the file that keeps the winners.
#include <regex>
#include <thread>

#include "common/dispatch/tuning_file.hpp"
#include "support/program.hpp"

namespace anydnn::test {
namespace {

using testing::AllOf, testing::HasSubstr, testing::Not, testing::StartsWith;

constexpr ConvShape kShape{
    .ic = 16, .size = 8, .oc = 16, .weights_layout = tag::oihw, .alg = algorithm::convolution_auto};
// How files of version 1 know that problem. This text must keep finding it in every release.
constexpr const char* kProblem =
    "convolution convolution_auto f32:acdb:2x16x8x8 f32:abcd:16x16x3x3 f32:acdb:2x16x8x8 f32:a:16 "
    "kh3sh1dh0ph1_kw3sw1dw0pw1 binary_add";

class Tuning : public ProgramTest {
 protected:
  // On a new engine, which remembers nothing but the file.
  static primitive_desc describe(const primitive_attr& attr = {}) {
    return describe_conv(engine(engine::kind::cpu, 0), kShape, attr);
  }
  // A file in which this machine's winner is the reference, which no clock would choose.
  std::string file_for_the_reference() const {
    describe();
    const std::string text = read("tuning.txt");
    const size_t line = text.find("\ncpu ") + 1;
    return "anydnn tuning 1\n" + text.substr(line, text.find('\t', line) - line) + "\t" + kProblem +
           "\tcpu:ref_conv\t1.50\n";
  }
  // The standard error while a descriptor is tuned beside a file with these bytes, which must stay as they are.
  std::string report_on(const std::string& bytes) {
    const std::string name = std::to_string(++files_);
    const ScopedVariable file("ANYDNN_TUNE_FILE", (folder() + "/" + name).c_str());
    write(name, bytes);
    testing::internal::CaptureStderr();
    EXPECT_TRUE(describe());
    EXPECT_EQ(read(name), bytes);
    return testing::internal::GetCapturedStderr();
  }

 private:
  ScopedVariable tune_{"ANYDNN_TUNE", "1"};
  ScopedVariable cache_{"ANYDNN_CACHE_DIR", folder().c_str()};
  int files_ = 0;
};

TEST_F(Tuning, TimesOnceAndKeepsTheWinner) {
  const primitive_desc first = describe();
  const std::string text = read("tuning.txt");
  EXPECT_THAT(text, AllOf(StartsWith("anydnn tuning 1\n"),
                          HasSubstr(std::string("\t") + kProblem + "\t" + first.impl_info_str() + "\t")));
  EXPECT_STREQ(describe().impl_info_str(), first.impl_info_str());
  EXPECT_EQ(read("tuning.txt"), text);
}

TEST_F(Tuning, KnowsEveryPrimitiveInAFileOfTheFirstRelease) {
  const std::string line = file_for_the_reference().substr(std::string_view("anydnn tuning 1\n").size());
  const std::string released =
      (std::ostringstream() << std::ifstream(SOURCE_DIR "/tests/data/tuning_1.txt").rdbuf()).str();
  const std::string file = std::regex_replace(released, std::regex("DEVICE"), line.substr(0, line.find('\t')));
  write("tuning.txt", file);
  const ScopedVariable isa("ANYDNN_MAX_CPU_ISA", "scalar");  // Every processor has the same candidates then.
  const ScopedVariable verbose("ANYDNN_VERBOSE", "dispatch");
  const Result result = run("benchdnn", "--mode=I --batch=" SOURCE_DIR "/tests/data/tuned_problems");
  EXPECT_EQ(result.code, 0);
  std::istringstream lines(file);
  int winners = 0;
  for (std::string entry; std::getline(lines, entry);) {
    std::smatch fields;
    if (entry.starts_with('#') || !std::regex_match(entry, fields, std::regex(".*\t(.*)\t(.*)\t.*"))) continue;
    EXPECT_NE(result.output.find("tune,known," + fields.str(2) + "," + fields.str(1) + "\n"), std::string::npos)
        << entry;
    ++winners;
  }
  EXPECT_GT(winners, 50);
  EXPECT_EQ(read("tuning.txt"), file);
}

TEST_F(Tuning, ReadsVersionOneAsWrittenOrAsAnEditorSavesIt) {
  const std::string file = file_for_the_reference();
  const std::string line = file.substr(16, file.size() - 17);
  for (const std::string& bytes : {file,
                                   "\xef\xbb\xbf"
                                   "anydnn tuning 1 \r\n\r\n# mine\r\n" +
                                       line + " \r\n",
                                   file.substr(0, file.size() - 1)}) {
    write("tuning.txt", bytes);
    primitive_desc descriptor = describe();
    EXPECT_STREQ(descriptor.impl_info_str(), "cpu:ref_conv");
    EXPECT_TRUE(descriptor.is_impl_optimal());
    EXPECT_TRUE(descriptor.next_impl() && !descriptor.is_impl_optimal());
    describe_conv(engine(engine::kind::cpu, 0), {});
    EXPECT_THAT(read("tuning.txt"), AllOf(StartsWith(bytes), HasSubstr("\ncpu "), HasSubstr("convolution_direct")));
    EXPECT_STREQ(describe().impl_info_str(), "cpu:ref_conv");
  }
}

TEST_F(Tuning, AWinnerThatIsGoneOrOfAnotherDeviceIsTimedAgain) {
  const std::string file = file_for_the_reference();
  for (const char* part : {"ref_conv", "units"}) {
    const std::string changed = std::string(file).replace(file.find(part), 1, "x");
    write("tuning.txt", changed);
    const std::string winner = describe().impl_info_str();
    EXPECT_THAT(winner, Not(HasSubstr("ref")));
    EXPECT_THAT(read("tuning.txt"), AllOf(StartsWith(changed), HasSubstr(winner)));
  }
}

TEST_F(Tuning, TheAttributeOverridesTheVariableAndANamedImplementationBoth) {
  write("tuning.txt", file_for_the_reference());
  primitive_attr attr;
  attr.set_tuning(false);
  EXPECT_STRNE(describe(attr).impl_info_str(), "cpu:ref_conv");
  const ScopedVariable off("ANYDNN_TUNE", "0");
  EXPECT_STRNE(describe().impl_info_str(), "cpu:ref_conv");
  attr.set_tuning(true);
  EXPECT_STREQ(describe(attr).impl_info_str(), "cpu:ref_conv");
  const ScopedVariable named("ANYDNN_IMPL", "winograd");
  EXPECT_THAT(describe(attr).impl_info_str(), HasSubstr("winograd"));
}

TEST_F(Tuning, ADamagedOrForeignFileIsReportedAndLeftAlone) {
  EXPECT_THAT(report_on("shopping list\n"), AllOf(HasSubstr(folder() + "/1'"), HasSubstr("does not start with")));
  EXPECT_THAT(report_on(std::string("\0\1\2", 3)), HasSubstr("does not start with"));
  EXPECT_THAT(report_on("anydnn tuning 2\n"), HasSubstr("another version"));
  EXPECT_THAT(report_on("anydnn tuning 1\n\na\tb\tc\t1\na\tcut sho"), HasSubstr("line 4"));
  const ScopedVariable unwritable("ANYDNN_TUNE_FILE", (folder() + "/1/below").c_str());
  testing::internal::CaptureStderr();
  EXPECT_TRUE(describe() && describe());
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::MatchesRegex("[^\n]*cannot be written[^\n]*\n"));
}

TEST_F(Tuning, RacingWritersLoseNothingAndAgreeOnEachWinner) {
  const auto question = [&](int problem) {
    return impl::TuningQuestion{
        folder() + "/new/tuning.txt", "a\tdevice", std::to_string(problem), {"first", "second"}};
  };
  std::vector<std::jthread> threads(16);
  for (size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::jthread([&, t] {
      for (int problem = 0; problem < 50; ++problem) {
        const size_t winner = impl::record_winner(question(problem), t % 2, 1);
        EXPECT_EQ(impl::find_winner(question(problem)), winner);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(std::ranges::count(read("new/tuning.txt"), '\n'), 2 + 50);
}

class TuningOn : public OnEachBackend<ProgramTest> {};
ON_EACH_BACKEND(TuningOn);

TEST_P(TuningOn, TheWinnerIsRightAndAnotherProcessKnowsIt) {
  const ScopedVariable tune("ANYDNN_TUNE", "1");
  const ScopedVariable cache("ANYDNN_CACHE_DIR", folder().c_str());
  const ScopedVariable verbose("ANYDNN_VERBOSE", "dispatch");
  const std::string arguments = "--engine=any --matmul --dt=f16 --attr-post-ops=sum 5x16:16x8";
  EXPECT_THAT(run("benchdnn", arguments), exits(0, "tune,timed,.*,matmul.*passed:1"));
  EXPECT_THAT(run("benchdnn", arguments), exits(0, "tune,known,.*,matmul.*passed:1"));
}

}  // namespace
}  // namespace anydnn::test
