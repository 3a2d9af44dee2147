// Adapters wrap the implementations of a backend's list, so that each takes more problems than it was written for.
#pragma once

#include "common/composite/composites.hpp"
#include "common/core/nested.hpp"
#include "common/problems/conv_backward.hpp"
#include "common/problems/elementwise.hpp"

namespace anydnn::impl {

// Builds the kernel that turns ANYDNN_ARG_WEIGHTS into flipped_weights(), at ANYDNN_ARG_DST.
using BuildFlip = std::unique_ptr<Executable> (*)(const ConvBackwardDataProblem&, Device&);

// Every forward convolution that is no reference also does backward data at unit stride, on flipped weights.
std::vector<Implementation> with_backward_data(std::vector<Implementation> list, BuildFlip build_flip);

// Returns an implementation that plans through `adapt`, and leaves the check of the types to the inner one.
inline Implementation adapted(const Implementation& inner,
                              Answer<KernelFactory> (*adapt)(const Implementation&, Problem&, const PlanContext&)) {
  Implementation outer = inner;
  outer.types = TypeSet::all();
  outer.plan = [inner, adapt](Problem& p, const PlanContext& context) { return adapt(inner, p, context); };
  return outer;
}

// A src, dst or operand of a narrow type passes through f32 in the scratchpad.
Implementation with_narrow_types(const Implementation& inner);
// The mask of dropout is drawn first, and the implementation applies it as steps of its epilogue.
Implementation with_dropout(const Implementation& inner);
// The inputs that need it are converted into the scratchpad before the implementation runs.
Implementation with_input_conversions(const Implementation& inner);
// If the problem has a bias gradient, a reduction runs after the implementation.
Implementation with_bias_gradient(const Implementation& inner);

// Every backend passes its whole list through this, which also adds the composites.
inline std::vector<Implementation> with_nested_steps(std::vector<Implementation> list) {
  for (Implementation& each : list) {
    each = with_bias_gradient(each);
    // The elementwise implementations are what converts narrow types.
    if (*each.problem_type != typeid(ElementwiseProblem)) each = with_narrow_types(each);
    if (!each.takes_unconverted) each = with_input_conversions(each);
    each = with_dropout(each);
  }
  list.insert(list.end(), {ANYDNN_COMPOSITE_IMPLS(ANYDNN_ENROL_IMPL)});
  return list;
}

}  // namespace anydnn::impl
