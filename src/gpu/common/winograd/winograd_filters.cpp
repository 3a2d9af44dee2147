#include "gpu/common/winograd/winograd_filters.hpp"

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {

FilterLayout FilterLayout::of(const Tensor& weights, int m) {
  const Dims sizes = weights.without_implied_axes().sizes();
  return {m, sizes[sizes.size() - 4], sizes[sizes.size() - 3]};
}

void FilterLayout::define(Source& source, bool aligned) const {
  source.define("M", m).define("OC", oc).define("IC", ic).define("ALIGNED", aligned);
  source.define("FILTERS_OC", padded_oc()).define("FILTERS_IC", padded_ic());
}

FilterTransform::FilterTransform(const Tensor& from, const Tensor& to, bool aligned, impl::Device& device) {
  const FilterLayout layout = FilterLayout::of(from, (from.opaque ? from : to).opaque.variant);
  const Tensor plain = (from.opaque ? to : from).without_implied_axes();
  const Grid grid = thread_each(layout.padded_ic() * layout.padded_oc(), device.info());

  Source source("gpu/common/winograd/winograd_weights.cl");
  layout.define(source, aligned);
  source.define("THREADS", grid.threads).use_wide_index(plain.span() > kMaxInt32);
  source.define("FROM_FILTERS", bool{from.opaque}).define("FROM_T", from.type);
  source.define("TO_FILTERS", bool{to.opaque}).define("TO_T", to.type).define("OC_AXIS", plain.rank() - 4);
  define_tensor(source, "plain", plain);
  kernel_ = SizedKernel(device, source, "winograd_weights", grid);
}

double FilterTransform::estimate_us(const FilterLayout& layout, const DeviceInfo& device) {
  return roofline_us(device, 0, 1.5 * static_cast<double>(layout.bytes()));
}

}  // namespace anydnn::impl::gpu
