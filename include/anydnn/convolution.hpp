/// Convolution and its gradients.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// Convolution in 1, 2 or 3 dimensions. Arguments: SRC, WEIGHTS, BIAS if there is one, DST.
///
/// src is {N, IC, in...}, dst {N, OC, out...}, bias {OC}, and weights {OC, IC, k...} or {G, OC/G, IC/G, k...}.
/// A dilation of 0 is dense. On each axis, out = (in + pad_l + pad_r - ((k - 1) * (dilation + 1) + 1)) / stride + 1.
struct ANYDNN_API convolution_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& bias, const memory::desc& dst,
                   const memory::dims& strides, const memory::dims& dilates, const memory::dims& padding_l,
                   const memory::dims& padding_r, const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& dst, const memory::dims& strides,
                   const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, alg, src, weights, memory::desc(), dst, strides, dilates, padding_l, padding_r,
                         attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& bias, const memory::desc& dst,
                   const memory::dims& strides, const memory::dims& padding_l, const memory::dims& padding_r,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, alg, src, weights, bias, dst, strides, memory::dims(strides.size()), padding_l,
                         padding_r, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& dst, const memory::dims& strides,
                   const memory::dims& padding_l, const memory::dims& padding_r, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, prop, alg, src, weights, memory::desc(), dst, strides, padding_l, padding_r, attr,
                         allow_empty) {}
  };

  convolution_forward() = default;
  convolution_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  convolution_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// The gradient of a convolution's source. Arguments: DIFF_DST, WEIGHTS and DIFF_SRC, which takes dst's part in the
/// post-ops. The geometry is that of the forward pass; its descriptor, the hint, is not needed and may be empty.
struct ANYDNN_API convolution_backward_data : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& dilates,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const convolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& padding_l,
                   const memory::dims& padding_r, const convolution_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, diff_src, weights, diff_dst, strides, memory::dims(strides.size()), padding_l,
                         padding_r, hint, attr, allow_empty) {}
  };

  convolution_backward_data() = default;
  convolution_backward_data(const primitive_desc& descriptor) : primitive(descriptor) {}
  convolution_backward_data(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// The gradients of a convolution's weights and bias. Arguments: SRC, DIFF_DST, DIFF_BIAS if there is one, and
/// DIFF_WEIGHTS, which takes dst's part in the post-ops. The gradients may be f32 whatever the type of the inputs.
struct ANYDNN_API convolution_backward_weights : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
                   const convolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& dilates,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const convolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, alg, src, diff_weights, memory::desc(), diff_dst, strides, dilates, padding_l,
                         padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const convolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, alg, src, diff_weights, diff_bias, diff_dst, strides, memory::dims(strides.size()),
                         padding_l, padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& padding_l,
                   const memory::dims& padding_r, const convolution_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, src, diff_weights, memory::desc(), diff_dst, strides, memory::dims(strides.size()),
                         padding_l, padding_r, hint, attr, allow_empty) {}
  };

  convolution_backward_weights() = default;
  convolution_backward_weights(const primitive_desc& descriptor) : primitive(descriptor) {}
  convolution_backward_weights(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
