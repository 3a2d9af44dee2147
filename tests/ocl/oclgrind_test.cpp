// Oclgrind simulates a device, and reports races, bad accesses, divergent barriers and misuse of the API.
#include <fmt/core.h>

#include "program.hpp"

namespace anydnn::test {
namespace {

class Oclgrind : public ProgramTest {
 protected:
  void expect_clean(const char* problems) const {
    // It cannot interpret what LLVM's inliner leaves behind, so it gets the kernels as they were written.
    const char* simulator =
        "ANYDNN_BACKEND=ocl oclgrind --data-races --check-api --max-errors 3 --local-mem-size 49152 "
        "--build-options '-cl-opt-disable -Dalways_inline=unused'";
    const Result result = run(
        "/usr/bin/env", fmt::format("{} '{}' --engine=gpu --all-impls {}", simulator, path_of("benchdnn"), problems));
    if (result.code == 127) GTEST_SKIP() << "oclgrind is not installed";
    // Its findings would be lines of another kind.
    EXPECT_THAT(result, exits(0, "^([0-9]+:PASSED[^\n]*\n)+tests:[^\n]*\n$"));
  }
};

TEST_F(Oclgrind, FusedWinogradByPixel) {
  expect_clean(
      "--conv --alg=wino --impl=winograd_fused:m2:32x16,winograd_fused:m6 --stag=abx --dtag=abx mb1ic9ih5oc3kh3ph1");
}

TEST_F(Oclgrind, FusedWinogradByChannel) {
  expect_clean(
      "--conv --alg=wino --impl=winograd_fused:m4:64x16 --dt=f16 --dtag=aBx16b --attr-post-ops=sum mb1ic9ih5oc3kh3ph2");
}

TEST_F(Oclgrind, NonfusedWinogradByPixel) {
  expect_clean(
      "--conv --alg=wino --impl=nonfused:m6:32x16 --stag=abx --dtag=abx --attr-post-ops=sum mb1ic3ih7oc3kh3ph1");
}

TEST_F(Oclgrind, NonfusedWinogradByChannel) {
  expect_clean("--conv --alg=wino --impl=nonfused:m2:32x16 --dir=FWD_I mb1ic33ih5oc3kh3ph0");
}

TEST_F(Oclgrind, DirectConvolutions) {
  expect_clean("--conv --impl=direct,32x64,32x32 --stag=abx,axb mb1ic5ih5oc6kh3sh2ph1");
}

TEST_F(Oclgrind, OtherPrimitives) {
  expect_clean("--softmax --axis=1 3x70 --pool --alg=max mb1ic5ih5kh3sh2ph1 --reorder --stag=abx --dtag=axb 2x17x5");
}

}  // namespace
}  // namespace anydnn::test
