#include "common/util/lifetime.hpp"

#include <dlfcn.h>
#include <link.h>

namespace anydnn::impl {

void stay_loaded() {
  [[maybe_unused]] static const bool is_pinned = [] {
    Dl_info symbol{};
    link_map* self = nullptr;
    return dladdr1(reinterpret_cast<void*>(&stay_loaded), &symbol, reinterpret_cast<void**>(&self), RTLD_DL_LINKMAP) !=
               0 &&
           dlopen(self->l_name, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
  }();
}

}  // namespace anydnn::impl
