// Drivers that fail or have low limits. The functions here stand in front of the ICD loader's, and pass calls on to it.
#include <dlfcn.h>

#include <filesystem>

#include "gpu/ocl/runtime/api.hpp"
#include "support/support.hpp"

namespace {

struct Faults {
  bool has_no_context = false;
  size_t kernel_group_limit = 0;

  const char* kernel_to_refuse = "";
} faults;
int contexts_made = 0;

#define NEXT(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
  ++contexts_made;
  if (!faults.has_no_context) return NEXT(clCreateContext)(properties, count, devices, notify, data, status);
  *status = CL_DEVICE_NOT_AVAILABLE;
  return nullptr;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info key, size_t bytes,
                                void* value, size_t* needed) {
  const cl_int status = NEXT(clGetKernelWorkGroupInfo)(kernel, device, key, bytes, value, needed);
  if (key == CL_KERNEL_WORK_GROUP_SIZE && value != nullptr && faults.kernel_group_limit > 0)
    *static_cast<size_t*>(value) = faults.kernel_group_limit;
  return status;
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  if (std::string_view(name) != faults.kernel_to_refuse) return NEXT(clCreateKernel)(program, name, status);
  *status = CL_OUT_OF_RESOURCES;
  return nullptr;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace anydnn::test {
namespace {

using testing::HasSubstr;

class OclFaultyDriver : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string absence = absence_of("ocl"); !absence.empty()) GTEST_SKIP() << absence;
  }
  void TearDown() override { faults = {}; }

  static void expect_right_result(const primitive_desc& descriptor, const ConvShape& shape = {}) {
    const auto args = conv_arguments(descriptor);
    primitive(descriptor).execute(stream(descriptor.get_engine()), args);
    EXPECT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected_conv(shape));
  }

  BackendScope backend{"ocl"};
};

TEST_F(OclFaultyDriver, ADeviceThatDoesNotOpenIsAnErrorWhereItWasAskedFor) {
  faults.has_no_context = true;
  EXPECT_TRUE(fails([] { engine(engine::kind::any, 0); }, anydnn_runtime_error, {"CL_DEVICE_NOT_AVAILABLE"}));
}

TEST_F(OclFaultyDriver, ADeviceBesideTheBestOneOpensOnlyAtItsFirstUse) {
  const ScopedVariable all("ANYDNN_BACKEND", nullptr);
  if (engine(engine::kind::any, 0).get_backend() != "cuda") GTEST_SKIP() << "it needs a CUDA card beside OpenCL";
  faults.has_no_context = true;
  contexts_made = 0;
  const ConvShape shape{.type = dt::f16};
  expect_right_result(describe_conv(engine(engine::kind::any, 0), shape), shape);
  EXPECT_EQ(contexts_made, 0);
}

TEST_F(OclFaultyDriver, AKernelWithALowGroupLimitIsPlannedAgain) {
  faults.kernel_group_limit = 48;
  const engine eng(engine::kind::gpu, 0);
  const memory::desc row({1, 4}, dt::f32, tag::ab);
  const memory values = make_memory(row, eng, {-1, 2, -3, 4});
  primitive(eltwise_forward::primitive_desc(eng, prop_kind::forward_inference, algorithm::eltwise_relu, row, row))
      .execute(stream(eng), {{ANYDNN_ARG_SRC, values}, {ANYDNN_ARG_DST, values}});
  EXPECT_THAT(values_of(values), testing::ElementsAre(0, 2, 0, 4));
}

TEST_F(OclFaultyDriver, ACandidateThatDoesNotBuildIsReplacedUnlessTheUserChoseIt) {
  const ConvShape shape{.ic = 64, .oc = 64};
  faults.kernel_to_refuse = "conv_tiled";
  auto descriptor = describe_conv(engine(engine::kind::gpu, 0), shape);
  ASSERT_THAT(descriptor.impl_info_str(), HasSubstr("conv_tiled"));
  testing::internal::CaptureStderr();
  expect_right_result(descriptor, shape);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("failed to build, so ocl:conv_direct runs in its place"));
  descriptor.next_impl();
  EXPECT_TRUE(fails([&] { primitive{descriptor}; }, anydnn_runtime_error, {"CL_OUT_OF_RESOURCES"}));
}

}  // namespace
}  // namespace anydnn::test
