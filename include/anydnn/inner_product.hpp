/// Inner product and its gradients.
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
  inner_product_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: DIFF_DST, WEIGHTS and DIFF_SRC. The hint may be empty.
struct ANYDNN_API inner_product_backward_data : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& diff_src, const memory::desc& weights,
                   const memory::desc& diff_dst, const inner_product_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false);
  };

  inner_product_backward_data() = default;
  inner_product_backward_data(const primitive_desc& descriptor) : primitive(descriptor) {}
  inner_product_backward_data(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: SRC, DIFF_DST, DIFF_WEIGHTS, and DIFF_BIAS if there is one. The hint may be empty.
struct ANYDNN_API inner_product_backward_weights : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_bias, const memory::desc& diff_dst,
                   const inner_product_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const inner_product_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, src, diff_weights, memory::desc(), diff_dst, hint, attr, allow_empty) {}
  };

  inner_product_backward_weights() = default;
  inner_product_backward_weights(const primitive_desc& descriptor) : primitive(descriptor) {}
  inner_product_backward_weights(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
