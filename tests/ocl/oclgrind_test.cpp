// Oclgrind simulates a device, and reports races, bad accesses, divergent barriers and misuse of the API.
#include <fmt/format.h>

#include "support/program.hpp"

namespace anydnn::test {
namespace {

class Oclgrind : public ProgramTest {
 protected:
  void expect_clean(const char* problems, const char* device = "--local-mem-size 49152") const {
    // It cannot interpret what LLVM's inliner leaves behind, so it gets the kernels as they were written.
    const char* simulator =
        "ANYDNN_BACKEND=ocl oclgrind --data-races --check-api --max-errors 3 "
        "--build-options '-cl-opt-disable -Dalways_inline=unused'";
    const Result result = run("/usr/bin/env", fmt::format("{} {} '{}' --engine=gpu --all-impls {}", simulator, device,
                                                          path_of("benchdnn"), problems));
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

TEST_F(Oclgrind, DepthwiseConvolutions) {
  expect_clean("--conv --impl=depthwise --dir=FWD_B,BWD_D,BWD_WB --dt=f16 g6mb2ic6ih5oc6kh3sh2ph1 g2ic2id3oc4kd2mb1");
}

TEST_F(Oclgrind, TiledGradientsAndProducts) {
  expect_clean(
      "--conv --impl=tiled:32x64 --dir=BWD_D,BWD_W mb1ic4ih5oc6kh3sh2ph1 "
      "--matmul --impl=stream,tiled:32x64 --attr-split-k=parallel:2 5x37:37x6 --complex-matmul --impl=32x32 3x5:5x4");
}

TEST_F(Oclgrind, Training) {
  expect_clean(
      "--bnorm --dir=FWD_D,BWD_DW --tag=axb,abx --flags=CHA mb2ic5ih3 --lnorm --dir=FWD_D,BWD_DW --flags=CH 5x40 "
      "--softmax --dir=BWD_D 3x70 --pool --dir=BWD_D --alg=max,avg_np mb1ic5ih5kh3sh2ph1");
}

TEST_F(Oclgrind, Attention) {
  expect_clean(
      "--sdpa --impl=:4x64 --dir=FWD_D --page-size=10 --packed=queries 1x2x3x8:1x1x8x130:1x1x130x5 "
      "--sdpa --impl=16x64 --dir=BWD_D --mask=buffer 1x2x5x8:1x1x8x20:1x1x20x5");
}

TEST_F(Oclgrind, Indexing) {
  expect_clean(
      "--rotary --positions=each --inplace=true 2x2x3x7 --gather 5x8:9:9x8 --scatter --alg=add,overwrite 9x8:9:3x8 "
      "--top-k 1x4200:1x3");
}

TEST_F(Oclgrind, SmallPrimitives) {
  expect_clean(
      "--gnorm --dir=FWD_D,BWD_DW --flags=CH --tag=abx,axb g2mb2ic6ih5 --reduction --alg=sum,max 3x700:3x1 70x5:1x5 "
      "--resampling --dir=FWD_D,BWD_D --alg=linear mb1ic4ih3oh5 --lrn --dir=FWD_D,BWD_D mb1ic6ih2");
}

TEST_F(Oclgrind, NarrowTypesAndDropout) {
  expect_clean(
      "--reorder --sdt=u4,f32 --ddt=s4 3x5 --eltwise --attr-dropout=0.5 7 --matmul --impl=stream --dt=f16:u4:f16 "
      "--wtag=ab,ba "
      "--attr-fpmath=strict:true --attr-scales=wei:3:e8m0:16x1 --attr-constant-weights=true 2x48:48x6");
}

TEST_F(Oclgrind, RecurrentCells) { expect_clean("--rnn --prop=BWD_DW --alg=LBR_AUGRU --lengths=true l1t2mb2sic3"); }

TEST_F(Oclgrind, OnASmallDevice) {
  expect_clean(
      "--conv --dir=BWD_WB g4mb2ic4ih4oc4kh3ph1 --matmul 3x20:20x5 --bnorm --dir=BWD_DW --flags=CH mb2ic8ih3 "
      "--lnorm --dir=BWD_DW --flags=CH 9x700 --softmax 2x1500 --sdpa --dir=FWD_D,BWD_D 1x2x3x9:1x1x9x20:1x1x20x9 "
      "--top-k 2x300:2x3",
      "--local-mem-size 4096 --max-wgsize 24");
}

}  // namespace
}  // namespace anydnn::test
