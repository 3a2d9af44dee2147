// Turns the types, scales and zero points of a matrix product's factors into conversions and steps of its epilogue.
#pragma once

#include "common/dispatch/input_conversions.hpp"
#include "common/problems/matmul.hpp"

namespace anydnn::impl {

// A Factor is src or a matrix of weights, with its axes as the user's masks count them.
struct Factor {
  int id;
  Tensor& tensor;
  int k_axis;
  Epilogue& after;  // A scale that does not vary along K joins these steps.

  bool is_scaled_before(const Attributes& attr) const {
    const auto found = attr.quantization.find(ANYDNN_ARG_ATTR_SCALES | id);
    return found != attr.quantization.end() && (found->second.mask >> k_axis & 1) != 0 && tensor.size(k_axis) != 1;
  }

  // Has it converted to `type` first, unless that is undef. Returns the zero point that is left to the kernel.
  Operand quantize(Problem& p, DataType type) const {
    Operand zero_point = quantization_operand(p.attr, ANYDNN_ARG_ATTR_ZERO_POINTS | id, tensor);
    if (zero_point && is_real(tensor.type) && is_narrow(tensor.type))
      fail(anydnn_unimplemented, "{} needs integers, but its tensor is {}", argument_name(zero_point.arg), tensor.type);
    Epilogue before;
    if (is_real(type)) before.combine(algorithm::binary_sub, std::exchange(zero_point, {}));
    (is_scaled_before(p.attr) ? before : after)
        .combine(algorithm::binary_mul, quantization_operand(p.attr, ANYDNN_ARG_ATTR_SCALES | id, tensor));
    if (type != DataType::undef && (type != tensor.type || !before.steps.empty())) {
      const bool is_any = tensor.any;
      p.convert_first(id, tensor, type, before);
      // An implementation that reads them unconverted may still choose their layout. Otherwise these strides stay.
      p.conversions.back().from.any = is_any && id != ANYDNN_ARG_SRC;
    }
    expand_groups_first(p, id, tensor);
    return zero_point;
  }
};

}  // namespace anydnn::impl
