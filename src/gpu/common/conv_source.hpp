#pragma once

#include "common/conv.hpp"
#include "gpu/common/indexing.hpp"

namespace anydnn::impl::gpu {

// A source with the constants that describe a convolution: the window, GROUPS, one group's IC and OC, and the types
// and offsets of src, weights and dst.
inline Source conv_source(const char* file, const ConvProblem& p) {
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

}  // namespace anydnn::impl::gpu
