// Adapters wrap the implementations of a backend's list, so that each takes more problems than it was written for.
#pragma once

#include "common/core/nested.hpp"
#include "common/dispatch/composites.hpp"
#include "common/problems/conv_backward.hpp"

namespace anydnn::impl {

// Builds the kernel that turns ANYDNN_ARG_WEIGHTS into flipped_weights(), at ANYDNN_ARG_DST.
using BuildFlip = std::unique_ptr<Executable> (*)(const ConvBackwardDataProblem&, Device&);

// Every forward convolution that is no reference also does backward data at unit stride, on flipped weights.
std::vector<Implementation> with_backward_data(std::vector<Implementation> list, BuildFlip build_flip);

// The inputs that need it are converted into the scratchpad before the implementation runs.
Implementation with_input_conversions(const Implementation& inner);
// If the problem has a bias gradient, a reduction runs after the implementation.
Implementation with_bias_gradient(const Implementation& inner);

// Every backend passes its whole list through this, which also adds the composites.
inline std::vector<Implementation> with_nested_steps(std::vector<Implementation> list) {
  list.insert(list.end(), {ANYDNN_COMPOSITE_IMPLS(ANYDNN_ENROL_IMPL)});
  for (Implementation& each : list) {
    each = with_bias_gradient(each);
    if (!each.takes_unconverted) each = with_input_conversions(each);
  }
  return list;
}

}  // namespace anydnn::impl
