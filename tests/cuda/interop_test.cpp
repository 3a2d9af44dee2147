// The caller's contexts, streams, pointers and graphs. These need a GPU.
#include <dlfcn.h>

#include <anydnn/cuda_interop.hpp>
#include <bit>
#include <future>
#include <thread>

#include "common/runtime/engine.hpp"
#include "gpu/common/jit/device.hpp"
#include "gpu/cuda/runtime/driver.hpp"
#include "gpu/cuda/runtime/shared_library.hpp"
#include "support/support.hpp"

// Any function of the driver, as a user would call it.
#define CALL(function, ...)                                                                                          \
  ASSERT_EQ(reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), ANYDNN_QUOTED(function)))( \
                __VA_ARGS__),                                                                                        \
            CUDA_SUCCESS)

namespace anydnn::test {
namespace {

// NCHW goes through the scratchpad, and the deep, small layer is split over clusters.
constexpr ConvShape kStaged{.batch = 4, .ic = 64, .size = 14, .oc = 64, .type = dt::f16, .layout = tag::nchw};
constexpr ConvShape kSplit{.batch = 1, .ic = 512, .size = 7, .oc = 128, .type = dt::f16};

class CudaInterop : public testing::Test {
 protected:
  void SetUp() override {
    const backend_report cuda = list_backends().front();
    if (cuda.devices.empty()) GTEST_SKIP() << cuda.absence;
    eng = cuda_interop::make_engine(0);
  }
  void TearDown() override {
    if (!eng) return;
    CALL(cuCtxSetCurrent, nullptr);
  }
  engine eng;
};

TEST_F(CudaInterop, ThreadsOnThePerThreadStreamDoNotShareAScratchpad) {
  primitive_attr attr;
  attr.set_split_k(split_k_kind::parallel, 16);
  const memory::desc a({256, 4096}, dt::f32, tag::ab), b({4096, 256}, dt::f32, tag::ab),
      c({256, 256}, dt::f32, tag::ab);
  const matmul::primitive_desc descriptor(eng, a, b, c, attr);
  ASSERT_GT(descriptor.candidates()[0].scratchpad_bytes, 0U);
  const matmul product(descriptor);
  const stream shared = cuda_interop::make_stream(eng, CU_STREAM_PER_THREAD);
  const auto work = [&](float value) {
    const memory src = make_memory(a, eng, std::vector<float>(256 * 4096, value));
    const memory weights = make_memory(b, eng, std::vector<float>(256 * 4096, 1));
    std::vector<memory> results;
    std::generate_n(std::back_inserter(results), 200, [&] { return memory(c, eng); });
    for (const memory& dst : results)
      product.execute(shared, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_DST, dst}});
    stream(shared).wait();
    return std::ranges::count_if(
        results, [&](const memory& dst) { return values_of(dst) != std::vector<float>(256 * 256, 4096 * value); });
  };
  auto other = std::async(std::launch::async, work, 2.F);
  EXPECT_EQ(work(1), 0);
  EXPECT_EQ(other.get(), 0);
}

TEST_F(CudaInterop, MappingAndPaddingLeaveAnotherThreadsCaptureAlone) {
  const memory::desc row({4}, dt::f32, tag::a);
  const memory values = make_memory(row, eng, {1, 2, 3, 4});
  for (const unsigned flags : {CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING}) {
    CUstream native = nullptr;
    CALL(cuCtxSetCurrent, cuda_interop::get_context(eng));
    CALL(cuStreamCreate, &native, flags);
    CALL(cuStreamBeginCapture, native, CU_STREAM_CAPTURE_MODE_GLOBAL);
    std::async(std::launch::async, [&] {
      auto* mapped = values.map_data<float>();
      EXPECT_EQ(mapped[3], 4);
      values.unmap_data(mapped);
      const memory padded({{1, 3, 1, 1}, dt::f32, tag::nChw8c}, eng);
      mapped = padded.map_data<float>();
      EXPECT_THAT(std::vector<float>(mapped + 3, mapped + 8), testing::Each(0));
      padded.unmap_data(mapped);
      stream(eng).wait();
    }).get();
    CUgraph graph = nullptr;
    CALL(cuStreamEndCapture, native, &graph);
    CALL(cuGraphDestroy, graph);
    CALL(cuStreamDestroy, native);
  }
}

TEST_F(CudaInterop, MappingWaitsForStreamsThatTheLibraryDoesNotKnow) {
  const memory values = make_memory({{1}, dt::f32, tag::a}, eng, {0});
  CUstream native = nullptr;
  CALL(cuCtxSetCurrent, cuda_interop::get_context(eng));
  CALL(cuStreamCreate, &native, CU_STREAM_NON_BLOCKING);
  CALL(
      cuLaunchHostFunc, native, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }, nullptr);
  CALL(cuMemsetD32Async, std::bit_cast<CUdeviceptr>(values.get_data_handle()), std::bit_cast<unsigned>(5.F), 1, native);
  auto* mapped = values.map_data<float>();
  EXPECT_EQ(*mapped, 5);
  values.unmap_data(mapped);
  CALL(cuStreamDestroy, native);
}

TEST_F(CudaInterop, AGraphKeepsTheKernelsOfRunTimeDimensions) {
  const auto matrix = [](memory::dim rows, memory::dim columns) {
    return memory::desc({rows, columns}, dt::f32, tag::ab);
  };
  const memory src = make_memory(matrix(1, 3), eng, {1, 2, 3});
  const memory weights = make_memory(matrix(3, 1), eng, {4, 5, 6});
  const memory dst = make_memory(matrix(1, 1), eng, {0});
  const matmul product(
      matmul::primitive_desc(eng, matrix(1, ANYDNN_RUNTIME_DIM_VAL), matrix(ANYDNN_RUNTIME_DIM_VAL, 1), matrix(1, 1)));
  const int capacity = get_primitive_cache_capacity();
  set_primitive_cache_capacity(0);
  stream queue(eng);
  CUstream native = cuda_interop::get_stream(queue);
  CUgraph graph = nullptr;
  CUgraphExec instance = nullptr;
  CALL(cuCtxSetCurrent, cuda_interop::get_context(eng));
  CALL(cuStreamBeginCapture, native, CU_STREAM_CAPTURE_MODE_GLOBAL);
  product.execute(queue, {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_DST, dst}});
  CALL(cuStreamEndCapture, native, &graph);
  CALL(cuGraphInstantiate, &instance, graph, 0);
  CALL(cuGraphDestroy, graph);
  static_cast<impl::gpu::Device&>(eng.object()->home()).forget_programs();
  set_primitive_cache_capacity(capacity);
  CALL(cuGraphLaunch, instance, native);
  queue.wait();
  EXPECT_THAT(values_of(dst), testing::ElementsAre(32));
  CALL(cuGraphExecDestroy, instance);
}

TEST_F(CudaInterop, RunsInAGreenContext) {
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CALL(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  CALL(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0, all.sm.smCount / 4);
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  CUstream native = nullptr;
  CALL(cuDevResourceGenerateDesc, &description, &part, 1);
  CALL(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  CALL(cuCtxFromGreenCtx, &context, green);
  CALL(cuCtxPushCurrent, context);
  CALL(cuStreamCreate, &native, CU_STREAM_NON_BLOCKING);
  CALL(cuCtxPopCurrent, &context);
  {
    const engine own = cuda_interop::make_engine(0, context);
    EXPECT_EQ(own.object()->home().info().compute_units, static_cast<int>(part.sm.smCount));
    for (const engine& owner : {eng, own}) {
      for (const ConvShape& shape : {kStaged, kSplit}) {
        stream queue = cuda_interop::make_stream(owner, native);
        const auto descriptor = describe_conv(owner, shape);
        const auto args = conv_arguments(descriptor);
        primitive(descriptor).execute(queue, args);
        queue.wait();
        EXPECT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected_conv(shape));
      }
    }
  }
  CALL(cuStreamDestroy, native);
  CALL(cuGreenCtxDestroy, green);
}

TEST_F(CudaInterop, RunsOnTheCallersContextStreamAndPointers) {
  CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
  CALL(cuCtxCreate, &context, nullptr, 0, 0);
#else
  CALL(cuCtxCreate, &context, 0, 0);
#endif
  CUstream native = nullptr;
  CALL(cuStreamCreate, &native, CU_STREAM_NON_BLOCKING);
  {
    const engine own = cuda_interop::make_engine(0, context);
    stream queue = cuda_interop::make_stream(own, native);
    EXPECT_EQ(cuda_interop::get_context(own), context);
    EXPECT_EQ(cuda_interop::get_stream(queue), native);
    const auto descriptor = describe_conv(own, kStaged);
    auto args = conv_arguments(descriptor);
    CUdeviceptr dst = 0;
    CALL(cuMemAlloc, &dst, descriptor.dst_desc().get_size());
    args[ANYDNN_ARG_DST] = memory(descriptor.dst_desc(), own, std::bit_cast<void*>(dst));
    CALL(cuCtxSetCurrent, nullptr);
    primitive(descriptor).execute(queue, args);
    queue.wait();
    EXPECT_EQ(values_of(args[ANYDNN_ARG_DST]), expected_conv(kStaged));

    CUcontext current = context;
    CALL(cuCtxGetCurrent, &current);
    EXPECT_EQ(current, nullptr);
    EXPECT_TRUE(fails([&] { cuda_interop::make_stream(eng, native); }, anydnn_invalid_arguments, {"another context"}));
    EXPECT_TRUE(fails([&] { primitive(describe_conv(eng, kStaged)).execute(stream(eng), args); },
                      anydnn_invalid_arguments, {"wrong engine"}));
  }
  CALL(cuCtxDestroy, context);
}

TEST_F(CudaInterop, FirstExecutionCanBeCapturedAndOutlivesTheStream) {
  CALL(cuCtxSetCurrent, cuda_interop::get_context(eng));
  CUstream native = nullptr;
  CALL(cuStreamCreate, &native, CU_STREAM_NON_BLOCKING);
  for (const auto& [shape, offset] : {std::pair(kStaged, 0), {kSplit, 0}, {kStaged, 2}}) {
    const auto descriptor = describe_conv(eng, shape);
    auto args = conv_arguments(descriptor);
    const auto bytes = static_cast<memory::dim>(descriptor.dst_desc().get_size());
    const memory dst = args[ANYDNN_ARG_DST] =
        memory({{bytes + offset}, dt::u8, tag::x}, eng).view(descriptor.dst_desc(), offset);
    CUgraph graph = nullptr;
    CUgraphExec instance = nullptr;
    CALL(cuStreamBeginCapture, native, CU_STREAM_CAPTURE_MODE_GLOBAL);
    const primitive conv(descriptor);
    conv.execute(cuda_interop::make_stream(eng, native), args);
    EXPECT_TRUE(fails([&] { cuda_interop::make_stream(eng, native).wait(); }, anydnn_invalid_arguments, {"captured"}));
    CALL(cuStreamEndCapture, native, &graph);
    CALL(cuGraphInstantiate, &instance, graph, 0);
    CALL(cuGraphDestroy, graph);
    for (int i = 0; i < 100; ++i) {
      CALL(cuMemsetD8Async, std::bit_cast<CUdeviceptr>(dst.get_data_handle()), 0xff, bytes, native);
      CALL(cuGraphLaunch, instance, native);
    }
    CALL(cuStreamSynchronize, native);
    EXPECT_EQ(values_of(dst), expected_conv(shape));
    CALL(cuGraphExecDestroy, instance);
  }
  CALL(cuStreamDestroy, native);
}

TEST_F(CudaInterop, SplitsReplayOverADirtyScratchpad) {
  const memory::desc src({8, 7168}, dt::bf16, tag::ab), weights({7168, 384}, dt::bf16, tag::ab),
      dst({8, 384}, dt::f32, tag::ab);
  const auto arguments = [&](const engine& owner) {
    return std::unordered_map<int, memory>{{ANYDNN_ARG_SRC, make_memory(src, owner, pattern(src))},
                                           {ANYDNN_ARG_WEIGHTS, make_memory(weights, owner, pattern(weights, 1))},
                                           {ANYDNN_ARG_DST, make_memory(dst, owner, std::vector<float>(8 * 384))}};
  };
  const engine cpu(engine::kind::cpu, 0);
  const auto once = arguments(cpu);
  matmul({cpu, src, weights, dst}).execute(stream(cpu), once);
  std::vector<float> expected = values_of(once.at(ANYDNN_ARG_DST));
  for (float& value : expected) value *= 100;

  CALL(cuCtxSetCurrent, cuda_interop::get_context(eng));
  stream queue(eng);
  CUstream native = cuda_interop::get_stream(queue);
  for (const auto& [kind, count] :
       {std::pair(split_k_kind::serial, 5), {split_k_kind::parallel, 4}, {split_k_kind::parallel, 7}}) {
    post_ops accumulate;
    accumulate.append_sum();
    primitive_attr attr;
    attr.set_post_ops(accumulate);
    attr.set_split_k(kind, count);
    attr.set_scratchpad_mode(scratchpad_mode::user);
    const matmul::primitive_desc descriptor(eng, src, weights, dst, attr);
    EXPECT_THAT(descriptor.impl_info_str(), testing::EndsWith(std::to_string(count)));
    auto args = arguments(eng);
    const memory scratch = args[ANYDNN_ARG_SCRATCHPAD] = memory({{1 << 20}, dt::u8, tag::x}, eng);
    const matmul product(descriptor);
    CUgraph graph = nullptr;
    CUgraphExec instance = nullptr;
    CALL(cuStreamBeginCapture, native, CU_STREAM_CAPTURE_MODE_GLOBAL);
    product.execute(queue, args);
    CALL(cuStreamEndCapture, native, &graph);
    CALL(cuGraphInstantiate, &instance, graph, 0);
    for (int i = 0; i < 100; ++i) {
      CALL(cuMemsetD8Async, std::bit_cast<CUdeviceptr>(scratch.get_data_handle()), 255 - i, 1 << 20, native);
      CALL(cuGraphLaunch, instance, native);
    }
    queue.wait();
    EXPECT_EQ(values_of(args[ANYDNN_ARG_DST]), expected) << descriptor.impl_info_str();
    CALL(cuGraphExecDestroy, instance);
    CALL(cuGraphDestroy, graph);
  }
}

TEST_F(CudaInterop, OnePrimitiveRunsOnManyStreamsAtOnce) {
  const auto descriptor = describe_conv(eng, kStaged);
  const primitive conv(descriptor);
  std::vector<std::jthread> threads(8);
  for (size_t i = 0; i < threads.size(); ++i) {
    auto args = conv_arguments(descriptor);
    args[ANYDNN_ARG_SRC] = make_memory(descriptor.src_desc(), eng, pattern(descriptor.src_desc(), static_cast<int>(i)));
    stream queue(eng);
    conv.execute(queue, args);
    queue.wait();
    threads[i] = std::jthread([&conv, args, queue, alone = values_of(args[ANYDNN_ARG_DST])]() mutable {
      for (int n = 0; n < 200; ++n) conv.execute(queue, args);
      queue.wait();
      EXPECT_EQ(values_of(args[ANYDNN_ARG_DST]), alone);
    });
  }
}

// Kernels start early and warm the cache, so each must still see all that the one before it wrote.
TEST_F(CudaInterop, DependentLayersSeeEachOthersResults) {
  for (const memory::dim batch : {1, 64}) {
    const auto descriptor =
        describe_conv(eng, {.batch = batch, .ic = 64, .size = 28, .oc = 64, .kernel = 1, .pad = 0, .type = dt::f16});
    std::vector<float> identity(64 * 64);
    for (size_t i = 0; i < 64; ++i) identity[i * 65] = 1;
    auto args = conv_arguments(descriptor);
    args[ANYDNN_ARG_WEIGHTS] = make_memory(descriptor.weights_desc(), eng, identity);
    args[ANYDNN_ARG_BIAS] = make_memory(descriptor.bias_desc(), eng, std::vector<float>(64, 1));
    std::vector<float> expected = values_of(args[ANYDNN_ARG_SRC]);
    for (float& value : expected) value += 1000;

    stream queue(eng);
    const primitive add_one(descriptor);
    for (int i = 0; i < 1000; ++i) {
      add_one.execute(queue, args);
      std::swap(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST]);
    }
    queue.wait();
    EXPECT_TRUE(values_of(args[ANYDNN_ARG_SRC]) == expected);
  }
}

TEST_F(CudaInterop, WorkOfADestroyedStreamIsCompleteWhenMapped) {
  const memory::desc layout({1 << 22}, dt::f32, tag::x);
  const memory counts = make_memory(layout, eng, std::vector<float>(1 << 22));
  const eltwise_forward add_one({eng, prop_kind::forward, algorithm::eltwise_linear, layout, layout, 1, 1});
  {
    const stream queue(eng);
    for (int i = 0; i < 1000; ++i) add_one.execute(queue, {{ANYDNN_ARG_SRC, counts}, {ANYDNN_ARG_DST, counts}});
  }
  EXPECT_TRUE(values_of(counts) == std::vector<float>(1 << 22, 1000));
}

TEST_F(CudaInterop, EngineWorksAfterRunningOutOfMemory) {
  EXPECT_TRUE(fails([&] { memory({{1L << 45}, dt::u8, tag::x}, eng); }, anydnn_out_of_memory, {"CUDA"}));
  EXPECT_THAT(values_of(make_memory({{2}, dt::bf16, tag::x}, eng, {1, 2})), testing::ElementsAre(1, 2));
}

TEST_F(CudaInterop, RefusesWhatIsNotCuda) {
  EXPECT_TRUE(fails([] { cuda_interop::make_engine(99); }, anydnn_invalid_arguments, {"99"}));
  EXPECT_TRUE(fails([] { cuda_interop::get_context(engine(engine::kind::cpu, 0)); }, anydnn_invalid_arguments,
                    {"not on CUDA"}));
}

}  // namespace
}  // namespace anydnn::test
