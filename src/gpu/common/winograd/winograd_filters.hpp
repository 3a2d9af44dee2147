// U, the 3x3 filters after the Winograd transform: their layout, and the kernel that moves weights in and out of it.
#pragma once

#include "common/core/implementation.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

// The filters are f32 as [position][padded_ic][padded_oc], for F(m, 3). All forms and tilings read the same.
struct FilterLayout {
  int m;
  int64_t oc;
  int64_t ic;

  // Returns the layout of weights {OC, IC, 3, 3} or {1, OC, IC, 3, 3}.
  static FilterLayout of(const Tensor& weights, int m);

  int positions() const { return (m + 2) * (m + 2); }
  int64_t padded_oc() const { return round_up(oc, 64); }
  int64_t padded_ic() const { return round_up(ic, 16); }
  int64_t bytes() const { return positions() * padded_ic() * padded_oc() * 4; }
  Opaque opaque(const DeviceInfo& device) const { return {fmt::format("{}:winograd", device.backend), m, bytes()}; }
  // Defines what winograd_filters.h needs.
  void define(Source& source, bool aligned) const;
};

// One side, or both, has the opaque layout.
class FilterTransform {
 public:
  FilterTransform(const Tensor& from, const Tensor& to, bool aligned, impl::Device& device);
  void run(Buffer from, Buffer to, Queue& queue) const { kernel_.launch(queue, KernelArgs(kernel_.sizes, from, to)); }

  static double estimate_us(const FilterLayout& layout, const DeviceInfo& device);

 private:
  SizedKernel kernel_;
};

}  // namespace anydnn::impl::gpu
