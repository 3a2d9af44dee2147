/// Softmax and its gradient.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// Softmax or its logarithm along one axis. Arguments: SRC and DST, which may be the same memory.
struct ANYDNN_API softmax_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   int axis, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  softmax_forward() = default;
  softmax_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  softmax_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: DST of the forward pass, DIFF_DST and DIFF_SRC, which may be the same memory. The hint may be empty.
struct ANYDNN_API softmax_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& dst, int axis, const softmax_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false);
  };

  softmax_backward() = default;
  softmax_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  softmax_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
