/// Pooling and its gradient.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// Maximum or average over windows in 1, 2 or 3 dimensions, with the geometry of convolution_forward.
/// Arguments: SRC, DST, and for pooling_max in forward_training WORKSPACE, which gets the index of each winning tap.
struct ANYDNN_API pooling_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   const memory::dims& strides, const memory::dims& kernel, const memory::dims& dilation,
                   const memory::dims& padding_l, const memory::dims& padding_r, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  pooling_forward() = default;
  pooling_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  pooling_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: DIFF_DST, DIFF_SRC, and for pooling_max the WORKSPACE of the forward pass. Layouts that are `any` and the
/// workspace follow the hint, or else diff_dst.
struct ANYDNN_API pooling_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::dims& strides, const memory::dims& kernel, const memory::dims& dilation,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const pooling_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  pooling_backward() = default;
  pooling_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  pooling_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
