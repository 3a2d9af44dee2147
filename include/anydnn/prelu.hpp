/// A leaky ReLU whose slopes are learned.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// dst = src > 0 ? src : weights * src. WEIGHTS has the rank of SRC, and sizes of 1 broadcast. DST may be SRC.
struct ANYDNN_API prelu_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  prelu_forward() = default;
  prelu_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  prelu_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads SRC, WEIGHTS and DIFF_DST, and writes DIFF_WEIGHTS and DIFF_SRC, which may be DIFF_DST. The hint may be
/// empty.
struct ANYDNN_API prelu_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& diff_src, const memory::desc& diff_weights, const memory::desc& diff_dst,
                   const prelu_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  prelu_backward() = default;
  prelu_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  prelu_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
