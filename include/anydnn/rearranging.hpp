/// The primitives that join or rearrange whole tensors: concat, sum and shuffle.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// Lays up to 1,024 sources end to end along `axis`. Source i is ANYDNN_ARG_MULTIPLE_SRC + i, and may have one scale.
struct ANYDNN_API concat : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    /// If `dst` is empty, it gets the type of the first source and a layout like it.
    primitive_desc(const engine& owner, const memory::desc& dst, int axis, const std::vector<memory::desc>& sources,
                   const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, int axis, const std::vector<memory::desc>& sources,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, memory::desc(), axis, sources, attr, allow_empty) {}
  };

  concat() = default;
  concat(const primitive_desc& descriptor) : primitive(descriptor) {}
  concat(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// dst is the sum of up to 1,024 sources of its sizes, each times its scale. Source i is ANYDNN_ARG_MULTIPLE_SRC + i.
/// dst may be the same memory as a source of its layout.
struct ANYDNN_API sum : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    /// If `dst` is empty, it gets the type of the first source and a layout like it.
    primitive_desc(const engine& owner, const memory::desc& dst, const std::vector<float>& scales,
                   const std::vector<memory::desc>& sources, const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, const std::vector<float>& scales, const std::vector<memory::desc>& sources,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, memory::desc(), scales, sources, attr, allow_empty) {}
  };

  sum() = default;
  sum(const primitive_desc& descriptor) : primitive(descriptor) {}
  sum(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob) : primitive(descriptor, cache_blob) {}
};

/// Takes the C indices of `axis` as groups of `group_size`, and transposes them: index u * group_size + v of SRC goes
/// to index u + v * C / group_size of DST.
struct ANYDNN_API shuffle_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst, int axis,
                   int group_size, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  shuffle_forward() = default;
  shuffle_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  shuffle_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Moves DIFF_DST back to DIFF_SRC. The hint may be empty.
struct ANYDNN_API shuffle_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& diff_src, const memory::desc& diff_dst, int axis,
                   int group_size, const shuffle_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  shuffle_backward() = default;
  shuffle_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  shuffle_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
