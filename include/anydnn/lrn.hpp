/// Local response normalization of {N, C, spatial...}.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// dst = src * (k + alpha / n * the sum of src^2 over a window)^-beta. The window reaches (local_size - 1) / 2 to each
/// side, along the channels or along every spatial axis, and n is local_size to the power of their number. Arguments:
/// SRC and DST. There is no workspace.
struct ANYDNN_API lrn_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   memory::dim local_size, float alpha, float beta, float k, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  lrn_forward() = default;
  lrn_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lrn_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: SRC, DIFF_DST and DIFF_SRC. The hint may be empty.
struct ANYDNN_API lrn_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, memory::dim local_size, float alpha, float beta, float k,
                   const lrn_forward::primitive_desc& hint, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  lrn_backward() = default;
  lrn_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  lrn_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
