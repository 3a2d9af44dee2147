#include "program.hpp"

namespace anydnn::test {
namespace {

class Benchdnn : public ProgramTest {
 protected:
  Result bench(const std::string& arguments) const { return run("benchdnn", arguments); }

  // The reproducer lines of the cases that the arguments stand for.
  std::vector<std::string> list(const std::string& arguments) const {
    std::istringstream lines(bench("--mode=L " + arguments).output);
    std::vector<std::string> cases;
    for (std::string line; std::getline(lines, line);) {
      if (const size_t at = line.find("__REPRO: "); at != std::string::npos) cases.push_back(line.substr(at + 9));
    }
    return cases;
  }
};

using testing::ElementsAre;

TEST_F(Benchdnn, OptionsStayMultiplyAndReset) {
  EXPECT_THAT(list("--eltwise --dt=f16,bf16 --attr-post-ops=,abs 3 --dt= 4 --reset 5"),
              ElementsAre("--eltwise --dt=f16 3", "--eltwise --dt=f16 --attr-post-ops=abs 3", "--eltwise --dt=bf16 3",
                          "--eltwise --dt=bf16 --attr-post-ops=abs 3", "--eltwise 4", "--eltwise --attr-post-ops=abs 4",
                          "--eltwise 5"));
  EXPECT_THAT(list("--eltwise --match='x[23]$' 1x2 1x4 1x3"), ElementsAre("--eltwise 1x2", "--eltwise 1x3"));
}

TEST_F(Benchdnn, BatchFilesNestGlueAndComment) {
  write("outer", "\xef\xbb\xbf--dt=f16, \\\r\n\tbf16 # --dt=s8\r\n--batch=inner \r\n7_n\"a#b\"\r\n");
  write("inner", "6 --dt=u\\\n8");
  EXPECT_THAT(list("--eltwise --batch=outer"),
              ElementsAre("--eltwise --dt=f16 6", "--eltwise --dt=bf16 6", "--eltwise --dt=u8 7_n\"a#b\""));
}

TEST_F(Benchdnn, DescriptorsDeriveWhatIsLeftOut) {
  const ScopedVariable verbose("ANYDNN_VERBOSE", "dispatch");
  EXPECT_THAT(bench("--mode=I --conv ic3ih224oc8oh112kh7sh2"),
              exits(0, "2x3x224x224.*2x8x112x112.*kh7sh2dh0ph2_kw7sw2dw0pw2"));
  EXPECT_THAT(bench("--mode=I --conv --mb=5 g2ic4oc6_ih9kh3sh2_iw7kw1"), exits(0, "5x4x9x7.*2x3x2x3x1.*5x6x4x7"));
  EXPECT_THAT(bench("--mode=I --pool ic4id5kd2dd1pd1"), exits(0, "2x4x5x5x5.*2x4x5x5x5"));
}

TEST_F(Benchdnn, BadInputIsNamedWithItsPlace) {
  write("typo", "\n--dt=f32\n--stga=abx");
  write("loop", "--batch=loop");
  EXPECT_THAT(bench("--conv --batch=typo"), exits(2, "typo:3: unknown option '--stga'.*'--stag'"));
  EXPECT_THAT(bench("--conv --batch=loop"), exits(1, "include itself"));
  EXPECT_THAT(bench("--conv --batch=absent"), exits(1, "cannot find the batch file 'absent'"));
  EXPECT_THAT(bench("--conv --dt=f17"), exits(1, "--dt: 'f17' is not one of"));
  EXPECT_THAT(bench("--conv ic3ih8kh3"), exits(1, "ic3ih8kh3: 'oc' is missing"));
  EXPECT_THAT(bench("--conv ic3ih4oc3kh3dh1sh2"), exits(1, "window spans 5"));
  EXPECT_THAT(bench("--engine=cpu:7 --eltwise 3"), exits(1, "index is 7"));
}

TEST_F(Benchdnn, StatusesAddUpInTheSummary) {
  EXPECT_THAT(
      bench("--eltwise --dt=f32,s4 17 --dt=f32 --alg=linear 17 --alg=clip --alpha=1 17 --conv --dt=f32:f16:f32 "
            "ic1oc1iw1kw1"),
      exits(1, "tests:5 passed:1 skipped:1 mistrusted:1 unimplemented:1 invalid_arguments:1 failed:2 listed:0"));
  EXPECT_THAT(bench("--eltwise --impl=absent 17"), exits(0, "SKIPPED"));
}

TEST_F(Benchdnn, EveryFillAndModeRuns) {
  EXPECT_THAT(bench("--conv --fill=integers,uniform,gaussian,identity,sequential,zeros,ones --seed=1,2 ic8ih5oc8kh3"),
              exits(0, "tests:14 passed:14"));
  EXPECT_THAT(bench("--mode=B --softmax 4x9 --mode=r 4x9 --mode=I 4x9 --mode=F 4x9"), exits(0, "tests:4 passed:4"));
}

TEST_F(Benchdnn, CsvKeepsTextAsText) {
  EXPECT_THAT(bench("--mode=P --csv=out.csv --conv --impl=ref 'ic8ih5oc8kh3n\"a,=b\"'"),
              exits(0, "a,=b +cpu:ref_conv +[0-9.]+"));
  EXPECT_THAT(
      read("out.csv"),
      testing::ContainsRegex(
          "problem,status,impl,us,peer_us.*\n.*\"ic8ih5oc8kh3n\"\"a,=b\"\"\",PASSED,\"cpu:ref_conv\",[0-9.]+,,"));
  EXPECT_THAT(bench("--csv=absent/out.csv --eltwise 3"), exits(1, "cannot write"));
}

// The shim makes every execution go wrong in the way that SABOTAGE names.
TEST_F(Benchdnn, NoticesWrongResultsAndStrayWrites) {
  const ScopedVariable preload("LD_PRELOAD", path_of("../lib/libsabotage.so").c_str());
  const auto sabotaged = [&](const char* kind, const std::string& arguments) {
    const ScopedVariable sabotage("SABOTAGE", kind);
    return bench(arguments);
  };
  EXPECT_THAT(sabotaged("skip", "--conv ic8ih5oc8kh3"), exits(1, "is -?nan.*FAILED \\(errors:144 total:144\\)"));
  EXPECT_THAT(sabotaged("nudge", "--dump=out --conv --fill=gaussian ic8ih5oc8kh3"),
              exits(1, "dst\\[0,0,0,0\\].*errors:1 "));
  EXPECT_THAT(read("out/0/expected_low.npy"), testing::HasSubstr("'shape': (2,8,3,3,)"));
  EXPECT_THAT(sabotaged("overrun", "--conv ic8ih5oc8kh3"), exits(1, "byte 576 was written"));
  EXPECT_THAT(sabotaged("last", "--eltwise --tag=aBx16b 1x3x1"), exits(1, "padding is not zero"));
  EXPECT_THAT(sabotaged("nudge", "--mode=B --conv ic8ih5oc8kh3"), exits(1, "two runs differ"));
}

}  // namespace
}  // namespace anydnn::test
