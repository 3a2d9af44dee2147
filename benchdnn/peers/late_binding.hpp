// Calls into vendor libraries that are opened at run time, so that benchdnn also starts where they are absent.
#pragma once

#include <dlfcn.h>

#include "cli/text.hpp"

namespace bench {

inline void* find_symbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* symbol = handle == nullptr ? nullptr : dlsym(handle, name);
  if (symbol == nullptr) raise<Unsupported>("{}", dlerror());
  return symbol;
}

}  // namespace bench

// The function, under the name that its header's macros give it.
#define BENCHDNN_LATE(library, function) BENCHDNN_LATE_AS(library, function)
#define BENCHDNN_LATE_AS(library, function)                                                                    \
  [] {                                                                                                         \
    static const auto found = reinterpret_cast<decltype(&function)>(::bench::find_symbol(library, #function)); \
    return found;                                                                                              \
  }()
