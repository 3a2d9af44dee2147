#pragma once

#include "common/problems/conv_backward.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {

// Returns a source with the constants that every pass of a convolution has: the window, GROUPS, one group's IC and OC,
// the type and offsets of src, and the padding of dst.
template <class Convolution>
Source window_source(const char* file, const Convolution& p) {
  Source source(file);
  source.define("GROUPS", p.groups()).define("IC", p.group_ic()).define("OC", p.group_oc());
  define_index_type(source, p);
  define_window(source, p.window);
  define_tensor(source, "src", p.src);
  define_padding(source, p.dst);
  return source;
}

// Returns the same, with the types and offsets of weights and dst.
template <class Convolution>
Source conv_source(const char* file, const Convolution& p) {
  Source source = window_source(file, p);
  define_tensor(source, "weights", p.weights);
  define_tensor(source, "dst", p.dst);
  return source;
}

// Returns the source for the gradient of the weights, with diff_dst. A ResultWriter defines dst.
inline Source weights_gradient_source(const char* file, const ConvBackwardWeightsProblem& p) {
  Source source = window_source(file, p);
  define_tensor(source, "diff_dst", p.diff_dst);
  return source;
}

}  // namespace anydnn::impl::gpu
