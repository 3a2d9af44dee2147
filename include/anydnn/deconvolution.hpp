/// Deconvolution and its gradients.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// Transposed convolution. Its arguments are those of convolution_forward, with OC its own output channels, and its
/// geometry is that of the convolution that would turn dst into src.
struct ANYDNN_API deconvolution_forward : primitive {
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
        : primitive_desc(owner, prop, alg, src, weights, memory::desc(), dst, strides, memory::dims(strides.size()),
                         padding_l, padding_r, attr, allow_empty) {}
  };

  deconvolution_forward() = default;
  deconvolution_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  deconvolution_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// As convolution_backward_data.
struct ANYDNN_API deconvolution_backward_data : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& dilates,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const deconvolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& padding_l,
                   const memory::dims& padding_r, const deconvolution_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, diff_src, weights, diff_dst, strides, memory::dims(strides.size()), padding_l,
                         padding_r, hint, attr, allow_empty) {}
  };

  deconvolution_backward_data() = default;
  deconvolution_backward_data(const primitive_desc& descriptor) : primitive(descriptor) {}
  deconvolution_backward_data(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// As convolution_backward_weights.
struct ANYDNN_API deconvolution_backward_weights : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
                   const deconvolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& dilates,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const deconvolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, alg, src, diff_weights, memory::desc(), diff_dst, strides, dilates, padding_l,
                         padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_bias, const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const deconvolution_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, alg, src, diff_weights, diff_bias, diff_dst, strides, memory::dims(strides.size()),
                         padding_l, padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& diff_weights,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& padding_l,
                   const memory::dims& padding_r, const deconvolution_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, src, diff_weights, memory::desc(), diff_dst, strides, memory::dims(strides.size()),
                         padding_l, padding_r, hint, attr, allow_empty) {}
  };

  deconvolution_backward_weights() = default;
  deconvolution_backward_weights(const primitive_desc& descriptor) : primitive(descriptor) {}
  deconvolution_backward_weights(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
