/// Resizing images {N, C, spatial...} of 1 to 3 spatial dimensions.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// Output o of O lies at (o + 0.5) * I / O - 0.5 among the I inputs. resampling_nearest takes the nearest input, and of
/// two the later. resampling_linear blends its two neighbours, which stop at the edges. Arguments: SRC and DST.
struct ANYDNN_API resampling_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    /// The factors only give `dst` its sizes, if it is empty: those of src times the factors, rounded down.
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const std::vector<float>& factors,
                   const memory::desc& src, const memory::desc& dst, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, alg, std::vector<float>(), src, dst, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const std::vector<float>& factors,
                   const memory::desc& src, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, alg, factors, src, memory::desc(), attr, allow_empty) {}
  };

  resampling_forward() = default;
  resampling_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  resampling_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: DIFF_DST and DIFF_SRC. The hint may be empty.
struct ANYDNN_API resampling_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const resampling_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const std::vector<float>& /*factors*/,
                   const memory::desc& diff_src, const memory::desc& diff_dst,
                   const resampling_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, alg, diff_src, diff_dst, hint, attr, allow_empty) {}
  };

  resampling_backward() = default;
  resampling_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  resampling_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
