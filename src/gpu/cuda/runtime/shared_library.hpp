#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "common/util/error.hpp"

namespace anydnn::impl::cuda {

// A library that was opened at run time. It stays loaded until the process ends.
class SharedLibrary {
 public:
  SharedLibrary(const char* title, const std::string& file)
      : title_(title), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail(anydnn_runtime_error, "{} cannot be loaded ({})", title, dlerror());
  }

  template <class Function>
  void find_if_present(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(dlsym(handle_, symbol));
  }
  template <class Function>
  void find(Function& function, const char* symbol) const {
    find_if_present(function, symbol);
    if (function == nullptr) fail(anydnn_runtime_error, "{} lacks {}: CUDA 12.4 or later is needed", title_, symbol);
  }

 private:
  const char* title_;
  void* handle_;
};

}  // namespace anydnn::impl::cuda

// Fills api.name from `library`, under the name that the vendor's header gives it.
#define ANYDNN_QUOTED(name) #name
#define ANYDNN_FIND_FUNCTION(name) library.find(api.name, ANYDNN_QUOTED(name));
#define ANYDNN_FIND_OPTIONAL_FUNCTION(name) library.find_if_present(api.name, ANYDNN_QUOTED(name));
