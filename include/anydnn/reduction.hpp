/// Sums, products, extremes and norms along any axes.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// DST has the rank of SRC, and size 1 on each axis that is reduced.
///
/// Only the norms use `p` and `eps`. With S as the sum of |x|^p, reduction_norm_lp_power_p_max is max(S, eps) and
/// reduction_norm_lp_power_p_sum is S + eps. The other two take the p-th root of those.
struct ANYDNN_API reduction : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src, const memory::desc& dst, float p,
                   float eps, const primitive_attr& attr = {}, bool allow_empty = false);
  };

  reduction() = default;
  reduction(const primitive_desc& descriptor) : primitive(descriptor) {}
  reduction(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
