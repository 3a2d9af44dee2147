/// The primitives that read or write indices on the device: gather, scatter and top_k. INDICES is always s32.
///
/// The indices of a gather or a scatter have one dimension, which follows `axis`, or else the rank of the other
/// tensors. Sizes of 1 then broadcast, so that each sequence of a batch can have its own.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// dst[..., i, ...] = src[..., indices[i], ...] along `axis`. An index that src does not have gives zeros.
/// Arguments: SRC, INDICES and DST.
struct ANYDNN_API gather : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& indices, const memory::desc& dst,
                   int axis, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  gather() = default;
  gather(const primitive_desc& descriptor) : primitive(descriptor) {}
  gather(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// dst[..., indices[i], ...] = src[..., i, ...] along `axis`, or += under scatter_add. The rest of dst stays as it is.
/// Equal indices act in their order, on every backend. An index that dst does not have is skipped.
/// Arguments: SRC, INDICES and DST.
struct ANYDNN_API scatter : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& indices,
                   const memory::desc& dst, int axis, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  scatter() = default;
  scatter(const primitive_desc& descriptor) : primitive(descriptor) {}
  scatter(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Finds the k largest or smallest values along `axis`, in order, where k is dst's size on that axis. Of equal values
/// the first comes first, and NaN is larger than all numbers. Arguments: SRC, and the results DST and INDICES.
struct ANYDNN_API top_k : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   const memory::desc& indices, int axis, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  top_k() = default;
  top_k(const primitive_desc& descriptor) : primitive(descriptor) {}
  top_k(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob) : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
