// OpenCL 1.2 through the ICD loader: checked calls, owned handles and queries.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace anydnn::impl::ocl {

// Fails, naming the call and the status, unless that is CL_SUCCESS.
void check(cl_int status, const char* call);

#define ANYDNN_OCL(function, ...) ::anydnn::impl::ocl::check(function(__VA_ARGS__), #function)

template <auto kRelease>
struct Releaser {
  template <class T>
  void operator()(T* object) const {
    kRelease(object);
  }
};

// Owns one reference to an object.
template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

using OwnedContext = Owned<cl_context, clReleaseContext>;
using OwnedQueue = Owned<cl_command_queue, clReleaseCommandQueue>;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;
using OwnedKernel = Owned<cl_kernel, clReleaseKernel>;

// Calls a function whose last parameter receives the status, and gives its result.
template <class Function, class... Values>
auto create(const char* call, Function function, Values... values) {
  cl_int status = CL_SUCCESS;
  auto* object = function(values..., &status);
  check(status, call);
  return object;
}

#define ANYDNN_OCL_CREATE(function, ...) ::anydnn::impl::ocl::create(#function, function, __VA_ARGS__)

// Returns the answer of one of the clGet...Info functions, as a list.
template <class T, class Function, class... Keys>
std::vector<T> query_list(const char* call, Function function, Keys... keys) {
  constexpr size_t kItemBytes = sizeof(T[1]);
  size_t bytes = 0;
  check(function(keys..., 0, nullptr, &bytes), call);
  std::vector<T> items(bytes / kItemBytes);
  if (!items.empty()) check(function(keys..., items.size() * kItemBytes, items.data(), nullptr), call);
  return items;
}

// Returns the text without the terminator and the spaces around it.
std::string as_text(const std::vector<char>& letters);

#define ANYDNN_OCL_LIST(T, function, ...) ::anydnn::impl::ocl::query_list<T>(#function, function, __VA_ARGS__)
#define ANYDNN_OCL_VALUE(T, function, ...) T(ANYDNN_OCL_LIST(T, function, __VA_ARGS__).at(0))
#define ANYDNN_OCL_TEXT(function, ...) ::anydnn::impl::ocl::as_text(ANYDNN_OCL_LIST(char, function, __VA_ARGS__))

template <class T>
T device_value(cl_device_id device, cl_device_info key) {
  return ANYDNN_OCL_VALUE(T, clGetDeviceInfo, device, key);
}

inline std::string device_text(cl_device_id device, cl_device_info key) {
  return ANYDNN_OCL_TEXT(clGetDeviceInfo, device, key);
}

}  // namespace anydnn::impl::ocl
