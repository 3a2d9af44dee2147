/// Batch, group and layer normalization: dst = scale * (src - mean) / sqrt(variance + epsilon) + shift.
///
/// MEAN and VARIANCE (of the population, f32) are inputs with use_global_stats and in backward passes, outputs in
/// forward_training, and otherwise absent. SCALE and SHIFT have one dimension. src may be dst, and diff_dst diff_src.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// What the descriptors below share.
struct normalization_desc : primitive_desc {
  using primitive_desc::primitive_desc;
  /// The two statistics have one layout. As in oneDNN, it is also the mean's under rms_norm, which takes no mean.
  memory::desc mean_desc() const { return variance_desc(); }
  memory::desc variance_desc() const { return arg_desc(ANYDNN_ARG_VARIANCE); }
};

/// Each channel of src {N, C, spatial...} has its own statistics, scale and shift.
struct ANYDNN_API batch_normalization_forward : primitive {
  struct ANYDNN_API primitive_desc : normalization_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst, float epsilon,
                   normalization_flags flags, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  batch_normalization_forward() = default;
  batch_normalization_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  batch_normalization_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Arguments: SRC, MEAN, VARIANCE, DIFF_DST, DIFF_SRC, and SCALE and WORKSPACE if the flags call for them.
/// prop_kind::backward gives DIFF_SCALE and DIFF_SHIFT too, and backward_data does not. The hint may be empty.
struct ANYDNN_API batch_normalization_backward : primitive {
  struct ANYDNN_API primitive_desc : normalization_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, float epsilon, normalization_flags flags,
                   const batch_normalization_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  batch_normalization_backward() = default;
  batch_normalization_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  batch_normalization_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// The channels of each image of src {N, C, spatial...} form `groups` groups. The statistics are {N, groups}, and each
/// channel has its own scale and shift.
struct ANYDNN_API group_normalization_forward : primitive {
  struct ANYDNN_API primitive_desc : normalization_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst,
                   memory::dim groups, float epsilon, normalization_flags flags, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  group_normalization_forward() = default;
  group_normalization_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  group_normalization_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// As batch_normalization_backward.
struct ANYDNN_API group_normalization_backward : primitive {
  struct ANYDNN_API primitive_desc : normalization_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, memory::dim groups, float epsilon, normalization_flags flags,
                   const group_normalization_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  group_normalization_backward() = default;
  group_normalization_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  group_normalization_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Normalizes along the last dimension, which scale and shift follow. `statistics` has the other dimensions; if it is
/// empty or `any`, they are in the order of src.
struct ANYDNN_API layer_normalization_forward : primitive {
  struct ANYDNN_API primitive_desc : normalization_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst,
                   const memory::desc& statistics, memory::data_type scale_shift_type, float epsilon,
                   normalization_flags flags, const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst,
                   const memory::desc& statistics, float epsilon, normalization_flags flags,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, src, dst, statistics, memory::data_type::f32, epsilon, flags, attr, allow_empty) {
    }
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst,
                   memory::data_type scale_shift_type, float epsilon, normalization_flags flags,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, src, dst, memory::desc(), scale_shift_type, epsilon, flags, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src, const memory::desc& dst, float epsilon,
                   normalization_flags flags, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, src, dst, memory::desc(), epsilon, flags, attr, allow_empty) {}
  };

  layer_normalization_forward() = default;
  layer_normalization_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  layer_normalization_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// As batch_normalization_backward.
struct ANYDNN_API layer_normalization_backward : primitive {
  struct ANYDNN_API primitive_desc : normalization_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, const memory::desc& statistics, memory::data_type diff_scale_shift_type,
                   memory::data_type scale_shift_type, float epsilon, normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, const memory::desc& statistics, float epsilon, normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, prop, diff_src, diff_dst, src, statistics, memory::data_type::f32,
                         memory::data_type::f32, epsilon, flags, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, memory::data_type diff_scale_shift_type, memory::data_type scale_shift_type,
                   float epsilon, normalization_flags flags, const layer_normalization_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, diff_src, diff_dst, src, memory::desc(), diff_scale_shift_type, scale_shift_type,
                         epsilon, flags, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& src, float epsilon, normalization_flags flags,
                   const layer_normalization_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(owner, prop, diff_src, diff_dst, src, memory::desc(), epsilon, flags, hint, attr,
                         allow_empty) {}
  };

  layer_normalization_backward() = default;
  layer_normalization_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  layer_normalization_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
