#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "support/program.hpp"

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

TEST_F(Benchdnn, ShardsShareTheCasesOut) {
  EXPECT_THAT(list("--shard=0:2 --eltwise 1 2 3"), ElementsAre("--eltwise 1", "--eltwise 3"));
  EXPECT_THAT(list("--shard=1:2 --eltwise 1 2 3"), ElementsAre("--eltwise 2"));
  EXPECT_THAT(bench("--shard=2:2"), exits(1, "--shard: the index 2 is not from 0 to below 2"));
  EXPECT_THAT(bench("--shard=2"), exits(1, "--shard: '2' is not INDEX:COUNT"));
}

TEST_F(Benchdnn, ProcessesTakeTurns) {
  const int lock = open((folder() + "/lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  ASSERT_EQ(flock(lock, LOCK_EX), 0);
  auto result = std::async(std::launch::async, [&] { return bench("--turns=lock --eltwise 17 18"); });
  EXPECT_EQ(result.wait_for(std::chrono::milliseconds(500)), std::future_status::timeout);
  close(lock);
  EXPECT_THAT(result.get(), exits(0, "passed:2 "));
  EXPECT_THAT(bench("--turns=absent/lock --eltwise 17"), exits(1, "--turns: cannot lock 'absent/lock'"));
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
  EXPECT_THAT(bench("--conv --dt=f17"), exits(1, "--dt: 'f17' is not one of.*nearest is 'f16'"));
  EXPECT_THAT(bench("--conv --stag=nhwv"), exits(1, "--stag: 'nhwv' is not a format tag.*nearest is 'nhwc'"));
  EXPECT_THAT(bench("--conv ic3ih8kh3"), exits(1, "ic3ih8kh3: 'oc' is missing"));
  EXPECT_THAT(bench("--conv ic3ih4oc3kh3dh1sh2"), exits(1, "window spans 5"));
  EXPECT_THAT(bench("--engine=cpu:7 --eltwise 3"), exits(1, "index is 7"));
}

TEST_F(Benchdnn, FailsWhenNothingRanOrAWordHadNoEffect) {
  write("empty", "# nothing\n");
  EXPECT_THAT(bench("--conv --batch=empty"), exits(1, "nothing ran"));
  EXPECT_THAT(bench("--conv --impl=nosuch ic8ih5oc8kh3"), exits(1, "nothing ran: no implementation passes --impl"));
  EXPECT_THAT(bench("--conv --match=nosuch ic8ih5oc8kh3"), exits(1, "nothing ran"));
  EXPECT_THAT(bench("--conv ic8ih5oc8kh3 --dt=f16"), exits(1, "'--dt=f16' comes after the last problem"));
  EXPECT_THAT(bench("--conv ic8ic16ih5oc8kh3"), exits(1, "'ic' is given twice"));
  EXPECT_EQ(bench("--conv ic8ih5oc8kh3 >/dev/full").code, 1);
}

TEST_F(Benchdnn, ChecksTheGradientOfAHugeWindow) {
  EXPECT_THAT(bench("--pool --dir=BWD_D --alg=avg_p mb1ic1iw300000kw300000"), exits(0, "passed:1 "));
}

TEST_F(Benchdnn, StatusesAddUpInTheSummary) {
  EXPECT_THAT(
      bench("--eltwise --dt=f32,u2 17 --dt=f32 --alg=linear 17 --matmul 2x3:4x5 --dt=f32:f16:f32 "
            "--attr-scratchpad-limit=0 2x3:3x5"),
      exits(1, "tests:5 passed:1 skipped:1 mistrusted:1 unimplemented:1 invalid_arguments:1 failed:2 listed:0"));
  EXPECT_THAT(bench("--eltwise 17 --impl=absent 17"), exits(0, "SKIPPED"));
}

TEST_F(Benchdnn, WithinLeavesOutCandidatesOfFarScores) {
  EXPECT_THAT(bench("--mode=I --all-impls --within=1e9 --softmax 64x1000"), exits(0, "tests:2 "));
  EXPECT_THAT(bench("--mode=I --all-impls --within=1 --softmax 64x1000"), exits(0, "tests:1 "));
  EXPECT_THAT(bench("--within=0.5"), exits(1, "--within: 0.5 is not at least 1"));
}

TEST_F(Benchdnn, WhatTheLibraryLacksIsASkipWithItsReason) {
  for (const auto& [arguments, reason] : {std::pair("--conv --dt=f4_e3m0 ic1oc1iw1kw1", "f4_e3m0"),
                                          {"--conv --dt=bf16:f16:f32 ic1oc1iw1kw1", "weights are f16"},
                                          {"--conv --attr-scales=attr_post_op_dw_wei:per_oc ic1oc1iw1kw1", "depthwise"},
                                          {"--conv --alg=wino ic8oc8ih9kh5", "cpu:winograd.*must be 3x3"},
                                          {"--eltwise --alg=clip --alpha=1 17", "lower bound"},
                                          {"--conv ic1oc1iw4294967311kw3", "limit"},
                                          {"--matmul --encoding=csr+0.9:: 2x3:3x4", "sparse"},
                                          {"--matmul --attr-scales=dst:mx:e8m0:1x32 2x3:3x32", "computes"}}) {
    EXPECT_THAT(bench(arguments), exits(0, std::string("SKIPPED \\([^\n]*") + reason));
  }
}

TEST_F(Benchdnn, ReadsTheOddSpellingsOfOneDnnsFiles) {
  EXPECT_THAT(bench("--cpu-isa-hints=prefer_ymm --conv --attr-post-ops=eltwise_relu:0:0:2.5+binary_add:f32:2+"
                    "select:f32.per_oc:1 ic4oc4iw5kw3pd0 --pool ic8_ih3oh3_kh3ph1_dh0dw2"),
              exits(0, "tests:2 passed:2"));
  EXPECT_THAT(list("--start=2 --eltwise 1 2 3"), ElementsAre("--eltwise 3"));
}

TEST_F(Benchdnn, LimitsAreNamed) {
  for (int i = 0; i < 40; ++i) write(std::to_string(i), "--batch=" + std::to_string(i + 1));
  EXPECT_THAT(bench("--conv --batch=0"), exits(1, "'32' is nested too deep: the limit is 32"));
  EXPECT_THAT(bench("--conv --batch=/dev/zero"), exits(1, "the limit is 64 MiB"));
  EXPECT_THAT(bench("--eltwise 1x1x1x1x1x1x1x1x1x1x1x1x1"), exits(1, "the limit is 12"));
  EXPECT_THAT(bench("--eltwise 4294967296x4294967296"), exits(1, "the limit is 2.48"));
  write("long", "--match=.*x 1_n" + std::string(1 << 20, 'a') + "x");
  EXPECT_THAT(list("--eltwise --batch=long"), testing::SizeIs(1));
}

TEST_F(Benchdnn, JobsKeepTheOrderOfTheCases) {
  EXPECT_THAT(bench("--mode=I --jobs=3 --eltwise --dt=f32,u2 5 6 --mode=C --dt= 7"),
              exits(0, "0:INITIALIZED.* 5\n1:SKIPPED.* 5\n2:INITIALIZED.* 6\n3:SKIPPED.* 6\n4:PASSED.* 7\n"));
}

TEST_F(Benchdnn, ProfilersSeeARangeForEachExecution) {
  const std::string recorder = path_of("../lib/libnvtx_recorder.so");
  if (!std::filesystem::exists(recorder)) GTEST_SKIP() << "NVTX comes with the CUDA Toolkit, which the build lacks";
  const ScopedVariable injection("NVTX_INJECTION64_PATH", recorder.c_str());
  EXPECT_THAT(bench("--softmax 3x5"), exits(0, "push cpu:softmax[^\n]*,softmax [^\n]*3x5[^\n]*\npop\n"));
}

class BenchdnnOn : public OnEachBackend<Benchdnn> {};
ON_EACH_BACKEND(BenchdnnOn);

TEST_P(BenchdnnOn, ManyProcessesFillOneCacheThatTheNextFinds) {
  const ScopedVariable cache("ANYDNN_CACHE_DIR", (folder() + "/cache").c_str());
  const ScopedVariable verbose("ANYDNN_VERBOSE", "jit");
  const std::string problems = " --engine=any --eltwise --alg=relu,abs 17";
  std::vector<std::jthread> processes(16);
  for (std::jthread& process : processes)
    process = std::jthread([&] { EXPECT_THAT(bench("--mode=I --jobs=2" + problems), exits(0, "passed:2")); });
  processes.clear();
  const Result next = bench(problems);
  EXPECT_THAT(next, exits(0, is_cpu() ? "passed:2" : "jit,disk.*passed:2"));
  EXPECT_THAT(next.output, testing::Not(testing::HasSubstr("jit,compiled")));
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
  EXPECT_THAT(sabotaged("scale", "--conv --dir=BWD_W --fill=sequential mb32ic2ih224oc2kh1"), exits(1, "errors:[1-4] "));
  EXPECT_THAT(sabotaged("overrun", "--conv ic8ih5oc8kh3"), exits(1, "byte 576 was written"));
  EXPECT_THAT(sabotaged("last", "--eltwise --tag=aBx16b 1x3x1"), exits(1, "padding is not zero"));
  EXPECT_THAT(sabotaged("nudge", "--mode=B --conv ic8ih5oc8kh3"), exits(1, "two runs differ"));
}

}  // namespace
}  // namespace anydnn::test
