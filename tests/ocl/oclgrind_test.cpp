// Oclgrind simulates a device, and reports races, bad accesses, divergent barriers and misuse of the API.
#include <fmt/core.h>

#include <cstdio>
#include <filesystem>

#include "support.hpp"

namespace anydnn::test {
namespace {

std::string output_of(const std::string& command) {
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen((command + " 2>&1").c_str(), "r"), pclose);
  std::string output;
  for (int c = 0; pipe && (c = std::fgetc(pipe.get())) != EOF;) output += static_cast<char>(c);
  return output;
}

class Oclgrind : public testing::TestWithParam<const char*> {};

TEST_P(Oclgrind, FindsNothing) {
  if (output_of("command -v oclgrind").empty()) GTEST_SKIP() << "oclgrind is not installed";
  const std::filesystem::path benchdnn = std::filesystem::read_symlink("/proc/self/exe").replace_filename("benchdnn");
  // It cannot interpret what LLVM's inliner leaves behind, so it gets the kernels as they were written.
  const std::string simulator =
      "oclgrind --data-races --check-api --max-errors 3 --local-mem-size 49152 "
      "--build-options '-cl-opt-disable -Dalways_inline=unused'";
  const std::string output = output_of(
      fmt::format("ANYDNN_BACKEND=ocl {} '{}' --engine=gpu --all-impls {}", simulator, benchdnn.string(), GetParam()));
  // Oclgrind's findings would be lines of another kind.
  EXPECT_THAT(output, testing::MatchesRegex("([0-9]+:PASSED[^\n]*\n)+tests:[^\n]* failed:0 [^\n]*\n"));
}

INSTANTIATE_TEST_SUITE_P(
    SmallCases, Oclgrind,
    testing::Values(
        "--conv --alg=wino --impl=winograd_fused:m2:32x16,winograd_fused:m4:32x16,winograd_fused:m6 --stag=abx "
        "--dtag=abx "
        "mb1ic9ih5oc3kh3ph1",
        "--conv --alg=wino --impl=winograd_fused:m4:64x16 --dt=f16 --dtag=aBx16b --attr-post-ops=sum "
        "mb1ic9ih5oc3kh3ph2",
        "--conv --alg=wino --impl=nonfused:m2:32x16 --dir=FWD_I mb1ic33ih5oc3kh3ph0",
        "--conv --alg=wino --impl=nonfused:m6:32x16 --stag=abx --dtag=abx --attr-post-ops=sum mb1ic3ih7oc3kh3ph1",
        "--conv --impl=direct,32x64,32x32 --stag=abx,axb mb1ic5ih5oc6kh3sh2ph1",
        "--softmax --axis=1 3x70 --pool --alg=max mb1ic5ih5kh3sh2ph1 --reorder --stag=abx --dtag=axb 2x17x5"));

}  // namespace
}  // namespace anydnn::test
