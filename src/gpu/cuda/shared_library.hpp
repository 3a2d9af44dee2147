#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "common/error.hpp"

namespace anydnn::impl::cuda {

// The first of several files that loads. It stays loaded until the process ends.
class SharedLibrary {
 public:
  SharedLibrary(const char* title, const std::vector<std::string>& files) : title_(title) {
    std::string first_failure;
    for (const std::string& file : files) {
      handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_failure.empty()) first_failure = dlerror();
    }
    fail(anydnn_runtime_error, "{} cannot be loaded ({})", title, first_failure);
  }

  template <class Function>
  void find(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(dlsym(handle_, symbol));
    if (function == nullptr) fail(anydnn_runtime_error, "{} lacks {}: CUDA 12.3 or later is needed", title_, symbol);
  }

 private:
  const char* title_;
  void* handle_ = nullptr;
};

}  // namespace anydnn::impl::cuda

// Fills api.name from `library`, under the name that the vendor's header gives it.
#define ANYDNN_QUOTED(name) #name
#define ANYDNN_FIND_FUNCTION(name) library.find(api.name, ANYDNN_QUOTED(name));
