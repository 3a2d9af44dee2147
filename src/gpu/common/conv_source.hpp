#pragma once

#include "common/conv.hpp"
#include "common/implementation.hpp"
#include "gpu/common/indexing.hpp"

namespace anydnn::impl::gpu {

// A source with the constants that describe a convolution: the window, GROUPS, one group's IC and OC, and the types
// and offsets of src, weights and dst.
template <class Convolution>
Source conv_source(const char* file, const Convolution& p) {
  Source source(file);
  source.define("GROUPS", p.groups()).define("IC", p.group_ic()).define("OC", p.group_oc());
  define_index_type(source, p);
  define_window(source, p.window);
  define_tensor(source, "src", p.src);
  define_tensor(source, "weights", p.weights);
  define_tensor(source, "dst", p.dst);
  define_padding(source, p.dst);
  return source;
}

// The time of a kernel with a thread for each sum of `terms` products. Every product has two loads of its own, and a
// thread waits for them in turn.
inline double direct_conv_us(const Problem& p, double terms, const DeviceInfo& device) {
  constexpr double kShareOfPeak = 0.03;
  constexpr double kUsPerTerm = 0.03;
  const double flops = 2 * terms * static_cast<double>(p.dst.elements());
  return roofline_us(device, flops / (kShareOfPeak * device.f32_rate) + kUsPerTerm * terms, 3 * p.argument_bytes());
}

}  // namespace anydnn::impl::gpu
