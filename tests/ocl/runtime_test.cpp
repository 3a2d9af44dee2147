// The OpenCL engine: interop, limits, the compiler's log, the disk cache and lifetimes.
#include <anydnn/ocl_interop.hpp>
#include <filesystem>
#include <thread>

#include "gpu/ocl/runtime/platforms.hpp"
#include "ocl/devices.hpp"

namespace anydnn::test {
namespace {

namespace ocl = impl::ocl;
using testing::ElementsAre;

void relu(const stream& queue, const memory& data) {
  const eltwise_forward::primitive_desc descriptor(queue.get_engine(), prop_kind::forward_inference,
                                                   algorithm::eltwise_relu, data.get_desc(), data.get_desc(), 0.F, 0.F);
  primitive(descriptor).execute(queue, {{ANYDNN_ARG_SRC, data}, {ANYDNN_ARG_DST, data}});
}

const memory::desc& four_floats() {
  static const memory::desc desc({4}, dt::f32, tag::a);
  return desc;
}

class OclRuntime : public OnOpenCl {
 protected:
  // A context that is the caller's, on the same device as `gpu`.
  ocl::OwnedContext make_context() const {
    cl_device_id device = ocl_interop::get_device(gpu);
    return ocl::OwnedContext(ANYDNN_OCL_CREATE(clCreateContext, nullptr, 1, &device, nullptr, nullptr));
  }
  ocl::OwnedQueue make_queue(cl_context context, cl_command_queue_properties properties = 0) const {
    return ocl::OwnedQueue(ANYDNN_OCL_CREATE(clCreateCommandQueue, context, ocl_interop::get_device(gpu), properties));
  }
  static ocl::Owned<cl_mem, clReleaseMemObject> make_buffer(cl_context context, std::vector<float> values) {
    return ocl::Owned<cl_mem, clReleaseMemObject>(
        ANYDNN_OCL_CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float), values.data()));
  }
};

TEST_F(OclRuntime, RunsOnTheCallersContextQueueAndBuffer) {
  const auto context = make_context();
  const auto queue = make_queue(context.get());
  const auto buffer = make_buffer(context.get(), {-1, 2, -3, 4});
  const engine theirs = ocl_interop::make_engine(ocl_interop::get_device(gpu), context.get());
  const stream borrowed = ocl_interop::make_stream(theirs, queue.get());
  const memory data = ocl_interop::make_memory(four_floats(), theirs, buffer.get());
  EXPECT_EQ(ocl_interop::get_context(theirs), context.get());
  EXPECT_EQ(ocl_interop::get_command_queue(borrowed), queue.get());
  EXPECT_EQ(ocl_interop::get_mem_object(data), buffer.get());

  relu(borrowed, data);
  std::vector<float> values(4);
  ANYDNN_OCL(clEnqueueReadBuffer, queue.get(), buffer.get(), CL_TRUE, 0, 16, values.data(), 0, nullptr, nullptr);
  EXPECT_THAT(values, ElementsAre(0, 2, 0, 4));
}

TEST_F(OclRuntime, RetainsWhatItIsGiven) {
  const engine theirs = ocl_interop::make_engine(ocl_interop::get_device(gpu), make_context().get());
  cl_context context = ocl_interop::get_context(theirs);
  const stream borrowed = ocl_interop::make_stream(theirs, make_queue(context).get());
  const memory data = ocl_interop::make_memory(four_floats(), theirs, make_buffer(context, {5, -6, 7, -8}).get());
  relu(borrowed, data);
  EXPECT_THAT(values_of(data), ElementsAre(5, 0, 7, 0));
}

TEST_F(OclRuntime, RejectsObjectsThatDoNotFit) {
  const auto other = make_context();
  cl_context own = ocl_interop::get_context(gpu);
  const auto rejects = [](const std::function<void()>& action, const std::vector<std::string>& parts) {
    return fails(action, anydnn_invalid_arguments, parts);
  };
  EXPECT_TRUE(rejects([&] { ocl_interop::make_engine(nullptr, own); }, {"device is null"}));
  EXPECT_TRUE(rejects([&] { ocl_interop::make_stream(gpu, nullptr); }, {"queue is null"}));
  EXPECT_TRUE(rejects([&] { ocl_interop::make_stream(gpu, make_queue(other.get()).get()); }, {"another context"}));
  EXPECT_TRUE(
      rejects([&] { ocl_interop::make_stream(gpu, make_queue(own, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).get()); },
              {"in-order"}));
  EXPECT_TRUE(rejects(
      [&] {
        ocl_interop::make_memory(four_floats(), gpu, make_buffer(other.get(), {1, 2, 3, 4}).get());
      },
      {"another context"}));
  EXPECT_TRUE(rejects(
      [&] {
        ocl_interop::make_memory(four_floats(), gpu, make_buffer(own, {1, 2, 3}).get());
      },
      {"has 12 bytes", "needs 16"}));
  EXPECT_TRUE(rejects([] { ocl_interop::get_context(engine(engine::kind::cpu, 0)); }, {"not on OpenCL"}));
}

TEST_F(OclRuntime, RefusesABufferBeyondTheDevicesLimit) {
  const auto limit = ocl::device_value<cl_long>(ocl_interop::get_device(gpu), CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  EXPECT_TRUE(fails(
      [&] {
        memory({{limit + 1}, dt::u8, tag::a}, gpu);
      },
      anydnn_out_of_memory, {std::to_string(limit)}));
}

TEST_F(OclRuntime, AFailedBuildReportsTheCompilersLog) {
  impl::gpu::Source source("gpu/common/winograd/clear_padding.cl");
  source.generate("int broken() { return no_such_name; }\n");
  EXPECT_TRUE(fails([&] { build(gpu.object()->home(), source, "clear_padding"); }, anydnn_runtime_error,
                    {"OpenCL compiler", "no_such_name"}));
}

TEST_F(OclRuntime, AFailedEnqueueIsReported) {
  impl::gpu::Source source("gpu/common/winograd/winograd_transforms.h");
  source.define("M", 2).generate("KERNEL(32) nothing(int unused) {}\n");
  const impl::gpu::KernelPtr kernel = build(gpu.object()->home(), source, "nothing");
  const stream queue(gpu);
  EXPECT_TRUE(fails(
      [&] {
        kernel->launch(queue.object()->home(), {1, 16}, impl::gpu::KernelArgs(0));
      },
      anydnn_runtime_error, {"clEnqueueNDRangeKernel", "CL_INVALID_WORK_GROUP_SIZE"}));
}

TEST_F(OclRuntime, BinariesGoToTheDiskCache) {
  const ScopedFolder folder;
  const ScopedVariable cache("ANYDNN_CACHE_DIR", folder.path().c_str());
  const engine cached(engine::kind::gpu, 0);
  impl::gpu::Source source("gpu/common/winograd/winograd_transforms.h");
  source.define("M", 4).generate("KERNEL(32) nothing(int unused) {}\n");
  build(cached.object()->home(), source, "nothing");
  EXPECT_GT(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);  // the locks are one file
}

TEST_F(OclRuntime, EnginesComeAndGoOnSeveralThreads) {
  gpu = {};
  const auto work = [] {
    for (int round = 1; round <= 4; ++round) {
      const engine own(engine::kind::gpu, 0);
      const auto value = static_cast<float>(round);
      const memory data = make_memory(four_floats(), own, {-1, value, -1, value});
      relu(stream(own), data);
      EXPECT_THAT(values_of(data), ElementsAre(0, value, 0, value));
    }
  };
  const std::jthread first(work);
  const std::jthread second(work);
}

TEST_F(OclRuntime, ADeviceOnTheCpuCountsOnlyIfTheBackendIsNamed) {
  if (!ocl::is_on_cpu(ocl_interop::get_device(gpu))) GTEST_SKIP() << "the first OpenCL device is a GPU";
  const ScopedVariable unnamed("ANYDNN_BACKEND", nullptr);
  const backend_report report = list_backends().at(1);
  EXPECT_TRUE(report.devices.empty());
  EXPECT_THAT(report.absence, testing::HasSubstr("only if ANYDNN_BACKEND names ocl"));
}

}  // namespace
}  // namespace anydnn::test
