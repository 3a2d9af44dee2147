// From DLPack arrays to descriptors, engines and streams.
#pragma once

#include <nanobind/ndarray.h>

#include <anydnn/anydnn.hpp>

namespace binding {

// An Array is one argument of a call. It is used where it lies, in its own strides.
struct Array {
  std::string name;
  nanobind::ndarray<nanobind::ro> view;

  // An array without dimensions counts as one of a single element.
  anydnn::memory::desc desc() const;
  void* data() const { return const_cast<void*>(view.data()); }
};

// Appends the arrays of a dict by their names, but not None. The GIL must be held.
void import_arrays(const nanobind::dict& given, bool are_written, std::vector<Array>& arrays);

// Returns the CUDA ordinal of the device that holds all the arrays, or -1 for the host.
int device_of_all(const std::vector<Array>& arrays);
// Returns a stream on such a device. On CUDA it launches on `native`.
anydnn::stream stream_on(int device, uintptr_t native);
inline anydnn::stream stream_for(const std::vector<Array>& arrays, uintptr_t native) {
  return stream_on(device_of_all(arrays), native);
}

}  // namespace binding
