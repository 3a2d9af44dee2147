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
