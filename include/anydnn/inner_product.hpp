#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// A fully connected layer. Arguments: SRC {N, IC, spatial...}, WEIGHTS {OC, IC, spatial...}, BIAS {OC} if there is
/// one, DST {N, OC}.
struct ANYDNN_API inner_product_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& bias, const memory::desc& dst, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, src, weights, memory::desc(), dst, attr, allow_empty) {}
  };

  inner_product_forward() = default;
  inner_product_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
};

}  // namespace anydnn
