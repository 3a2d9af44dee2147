// Helpers for the unit tests.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <anydnn/anydnn.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace anydnn::test {

using dt = memory::data_type;
using tag = memory::format_tag;

// Sets or unsets an environment variable for a scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// Names a backend, and has PoCL compile each kernel once and as it is written.
class BackendScope {
 public:
  explicit BackendScope(const char* name) : backend_("ANYDNN_BACKEND", name) {}

 private:
  ScopedVariable backend_;
  ScopedVariable compile_once_{"POCL_WORK_GROUP_SPECIALIZATION", "0"};
  ScopedVariable compile_quickly_{"POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable -Dalways_inline=unused"};
};

// Why a backend has no device. Empty if it has one.
std::string absence_of(const std::string& backend);

// An empty folder that is removed with the scope.
class ScopedFolder {
 public:
  ScopedFolder();
  ScopedFolder(const ScopedFolder&) = delete;
  ScopedFolder& operator=(const ScopedFolder&) = delete;
  ~ScopedFolder();
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// For tests that run once on each backend, and are skipped where it is absent. ON_EACH_BACKEND makes them.
template <class Base = testing::Test>
class OnEachBackend : public Base, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    if (const std::string absence = absence_of(GetParam()); !absence.empty()) GTEST_SKIP() << absence;
    eng = engine(is_cpu() ? engine::kind::cpu : engine::kind::gpu, 0);
  }
  static bool is_cpu() { return GetParam() == std::string_view("cpu"); }
  // Each kernel takes a second on PoCL.
  static bool is_slow_to_compile() { return GetParam() == std::string_view("ocl"); }

  BackendScope backend{GetParam()};
  engine eng;
};
#define ON_EACH_BACKEND(Suite) \
  INSTANTIATE_TEST_SUITE_P(Backend, Suite, testing::Values("cpu", "ocl", "cuda"), [](auto& each) { return each.param; })

// Whether `action` throws an anydnn::error with this status, whose message has all these parts.
testing::AssertionResult fails(const std::function<void()>& action, anydnn_status_t status,
                               const std::vector<std::string>& parts);

// A memory that holds these values, which are in row-major order, and the way back.
memory make_memory(const memory::desc& desc, const engine& owner, const std::vector<float>& values);
std::vector<float> values_of(const memory& tensor);
// Small integers that differ from place to place, so that sums of them are exact.
std::vector<float> pattern(const memory::desc& desc, int seed = 0);

// Square filters with `pad` on all sides.
struct ConvShape {
  memory::dim batch = 2, ic = 8, size = 6, oc = 8, kernel = 3, stride = 1, pad = 1;
  dt type = dt::f32;
  tag layout = tag::nhwc;
  tag weights_layout = tag::any;
  algorithm alg = algorithm::convolution_direct;
};
convolution_forward::primitive_desc describe_conv(const engine& owner, const ConvShape& shape,
                                                  const primitive_attr& attr = {});
// Patterns for src, weights and bias, zeros for dst, and the scratchpad if the user owns it.
std::unordered_map<int, memory> conv_arguments(const primitive_desc& descriptor);
// What the CPU reference makes of those arguments.
std::vector<float> expected_conv(const ConvShape& shape);

}  // namespace anydnn::test
