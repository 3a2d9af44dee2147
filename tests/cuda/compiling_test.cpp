// The CUDA kernels compile for old and new cards, on these problems without a warning or spilled registers.
// No GPU is needed.
#include <filesystem>
#include <fstream>

#include "support/offline_device.hpp"
#include "support/sample_problems.hpp"

namespace anydnn::test {
namespace {

class CudaCompiling : public testing::Test {
 protected:
  void SetUp() override { skip_without_compiler_for(90); }
};

class EachCard : public CudaCompiling, public testing::WithParamInterface<impl::cuda::Card> {
 protected:
  void TearDown() override { EXPECT_EQ(offline.card->warnings(), ""); }

  // The best candidate, or with `all` every one.
  void compile(primitive_desc descriptor, bool all = true) const {
    do {
      EXPECT_NO_THROW(primitive(descriptor).wait_until_compiled()) << descriptor.impl_info_str();
    } while (all && descriptor.next_impl());
  }

  static primitive_attr residual_relu() {
    post_ops ops;
    ops.append_sum();
    ops.append_eltwise(algorithm::eltwise_relu, 0, 0);
    primitive_attr attr;
    attr.set_post_ops(ops);
    return attr;
  }

  OfflineEngine offline{GetParam()};
  const engine& eng = offline.handle;
};

TEST_P(EachCard, EveryTilingOfAConvolution) {
  compile(describe_conv(eng, {.batch = 1, .ic = 256, .size = 14, .oc = 256, .type = dt::f16}, residual_relu()));
  EXPECT_GE(offline.card->programs(), 6);
}

TEST_P(EachCard, WidthsThatAreNoPowerOfTwo) {
  for (const memory::dim oc : {24, 96, 192, 320}) {
    compile(describe_conv(eng, {.batch = 64, .ic = 128, .size = 32, .oc = oc, .type = dt::f16}, residual_relu()),
            false);
  }
}

TEST_P(EachCard, OtherTypesAndLayouts) {
  primitive_attr tf32 = residual_relu();
  tf32.set_fpmath_mode(fpmath_mode::tf32);
  compile(describe_conv(eng, {.batch = 64, .ic = 64, .size = 28, .oc = 128}, tf32), false);
  compile(describe_conv(eng, {.batch = 8, .ic = 3, .size = 224, .oc = 64, .kernel = 7, .stride = 2, .pad = 3}, tf32),
          false);
  compile(describe_conv(
              eng, {.batch = 8, .ic = 3, .size = 224, .oc = 64, .kernel = 7, .stride = 2, .pad = 3, .type = dt::bf16}),
          false);
  compile(describe_conv(eng, {.batch = 64, .ic = 33, .size = 28, .oc = 31, .type = dt::bf16, .layout = tag::nchw}),
          false);
  compile(describe_conv(eng, {.type = dt::s8}), false);
  for (const memory::dim stride : {1, 2}) {
    const auto forward = describe_conv(eng, {.ic = 64, .oc = 64, .stride = stride, .type = dt::f16});
    compile(convolution_backward_data::primitive_desc(eng, algorithm::convolution_auto, forward.src_desc(),
                                                      forward.weights_desc(), forward.dst_desc(), {stride, stride},
                                                      {1, 1}, {1, 1}, forward),
            false);
  }
}

TEST_P(EachCard, ProductsAndGradients) {
  const memory::desc matrix({2048, 2048}, dt::bf16, tag::ab);
  const memory::desc transposed({2048, 2048}, dt::bf16, tag::ba);
  compile(matmul::primitive_desc(eng, transposed, matrix, matrix, residual_relu()), false);
  compile(dual_matmul::primitive_desc(eng, matrix, {.weights = matrix, .dst = matrix}, {transposed}, matrix), false);
  compile(complex_matmul::primitive_desc(eng, matrix, matrix, {}, matrix, {.src_op = complex_op::conjugate}), false);
  for (const memory::dim ic : {3, 128}) {
    const auto forward =
        describe_conv(eng, {.batch = 32, .ic = ic, .size = 56, .oc = 64, .stride = 2, .type = dt::f16});
    compile(convolution_backward_weights::primitive_desc(eng, algorithm::convolution_direct, forward.src_desc(),
                                                         forward.weights_desc(), forward.dst_desc(), {2, 2}, {1, 1},
                                                         {1, 1}, forward),
            false);
  }
}

TEST_P(EachCard, MemoryBoundKernelsWithEveryPostOp) {
  const memory::desc image({2, 32, 8, 8}, dt::f16, tag::nhwc);
  post_ops ops;
#define ANYDNN_APPEND(name) ops.append_eltwise(algorithm::name, 1, 2);
  ANYDNN_ELTWISE_ALGORITHMS(ANYDNN_APPEND)
  ops.append_prelu(2);
  ops.append_binary(algorithm::binary_select, image, image);
  primitive_attr attr;
  attr.set_post_ops(ops);
  const auto forward = prop_kind::forward_training;
  compile(binary::primitive_desc(eng, algorithm::binary_max, image, {{1, 32, 1, 1}, dt::bf16, tag::nchw}, image, attr));
  compile(reorder::primitive_desc(eng, image, eng, {{2, 32, 8, 8}, dt::u8, tag::nchw}));
  compile(softmax_forward::primitive_desc(eng, forward, algorithm::softmax_log, image, image, 1));
  compile(pooling_forward::primitive_desc(eng, forward, algorithm::pooling_max, image, image, {1, 1}, {3, 3}, {0, 0},
                                          {1, 1}, {1, 1}));
}

INSTANTIATE_TEST_SUITE_P(Cuda, EachCard, testing::Values(kT4, kA100, kH100, kRtx5090),
                         [](const auto& each) { return "sm_" + std::to_string(each.param.arch); });

TEST_F(CudaCompiling, AnotherBatchOrScalarCompilesNothing) {
  for (const char* preferred :
       {"wgmma:128x128:pingpong2", "wgmma:64x64:split4", ":mma:64x64", "conv_tiled:128x64", "conv_direct"}) {
    for (const tag layout : {tag::nhwc, tag::nchw}) {
      const ScopedVariable variable("ANYDNN_IMPL", preferred);
      const OfflineEngine offline(kH100);
      int first = 0;
      std::string variant;  // Whether NCHW is stored directly depends on the size, so the first batch's choice is kept.
      for (const int batch : {2, 1, 3, 16}) {
        post_ops ops;
        ops.append_eltwise(algorithm::eltwise_linear, static_cast<float>(batch), 1);
        primitive_attr attr;
        attr.set_post_ops(ops);
        auto descriptor = describe_conv(
            offline.handle, {.batch = batch, .ic = 64, .size = 8, .oc = 128, .type = dt::f16, .layout = layout}, attr);
        if (variant.empty()) variant = descriptor.impl_info_str();
        while (descriptor.impl_info_str() != variant) ASSERT_TRUE(descriptor.next_impl()) << variant;
        ASSERT_THAT(variant, testing::HasSubstr(preferred));
        const primitive made(descriptor);
        if (first == 0) first = offline.card->programs();
        EXPECT_EQ(offline.card->programs(), first) << preferred << " at batch " << batch;
      }
    }
  }
}

TEST_F(CudaCompiling, MoreRowsCompileNothing) {
  for (const char* preferred : {"wgmma:64x64:single2", ":mma:64x64"}) {
    const ScopedVariable variable("ANYDNN_IMPL", preferred);
    const OfflineEngine offline(kH100);
    for (const memory::dim rows : {40, 100, 777}) {
      const memory::desc data({rows, 64}, dt::f16, tag::ab);
      const matmul made({offline.handle, data, {{64, 64}, dt::f16, tag::ab}, data});
      EXPECT_EQ(offline.card->programs(), 1) << preferred << " with " << rows << " rows";
    }
  }
}

TEST_F(CudaCompiling, BinariesGoToTheDiskCache) {
  const ScopedFolder folder;
  const ScopedVariable cache("ANYDNN_CACHE_DIR", folder.path().c_str());
  const memory::desc tensor({5, 7}, dt::s32, {11, 1});
  const OfflineEngine offline(kA100);
  const eltwise_forward made({offline.handle, prop_kind::forward, algorithm::eltwise_round, tensor, tensor});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);  // the entry, and the locks
}

TEST_F(CudaCompiling, ADumpedSourceCompilesByItself) {
  const ScopedFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  set_jit_dump(1);
  const memory::desc tensor({35}, dt::f32, tag::a);
  const OfflineEngine offline(kA100);
  const eltwise_forward made({offline.handle, prop_kind::forward, algorithm::eltwise_abs, tensor, tensor});
  set_jit_dump(0);
  std::filesystem::current_path(before);

  const std::filesystem::directory_iterator files(folder.path());
  ASSERT_NE(files, std::filesystem::directory_iterator());
  EXPECT_THAT(files->path().filename(), testing::StartsWith("anydnn_dump_"));
  std::ifstream file(files->path());
  EXPECT_THAT(impl::cuda::Compiler(80).compile({std::istreambuf_iterator(file), {}}).binary,
              testing::HasSubstr("elementwise"));
}

TEST_F(CudaCompiling, FailureCarriesTheLog) {
  EXPECT_TRUE(fails([] { impl::cuda::Compiler(90).compile("int x = undeclared;"); }, anydnn_runtime_error,
                    {"NVRTC", "undeclared"}));
}

TEST_F(CudaCompiling, EveryImplementationCompilesASample) {
  const OfflineEngine offline(kH100);
  OfflineCard& card = *offline.card;
  const Samples samples = sample_problems_for_gpu(offline.handle);
  for (const impl::Implementation& entry : card.implementations()) {
    const std::optional<impl::NestedOffer> offer = first_offer(entry, samples, card);
    if (!offer) {
      ADD_FAILURE() << name_of(entry) << " takes none of the problems in sample_problems.hpp";
      continue;
    }
    EXPECT_NO_THROW(impl::NestedPrimitive(offer->plan, card)) << name_of(entry);
  }
  EXPECT_EQ(card.warnings(), "");
}

}  // namespace
}  // namespace anydnn::test
