// Judges results, element by element.
#pragma once

#include "run/report.hpp"
#include "run/workload.hpp"

namespace bench {

// The least and the greatest right value of each element, in its type.
struct Bounds {
  HostTensor low;
  HostTensor high;
};

Bounds expect(const Input& output, const Workload& workload, const Attributes& attributes, const Tensors& tensors,
              const anydnn::primitive_desc& chosen);

// Marks the outcome as failed, with the first few wrong elements, if any lies outside its bounds.
void compare(const char* name, const HostTensor& got, const Bounds& bounds, Outcome& outcome);

bool is_all_zero(const HostTensor& tensor);

// Writes FOLDER/NAME.npy, as f32 in logical order.
void dump(const std::string& folder, const std::string& name, const HostTensor& tensor);

}  // namespace bench
