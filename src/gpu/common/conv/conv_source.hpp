#pragma once

#include "common/problems/conv_backward.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {

// Returns a source with what every pass of a convolution has: the window, the groups, one group's channels ic and oc,
// the type and offsets of src, and the padding of dst. The sizes that start with by_ are Divisors.
template <class Convolution>
Source window_source(const char* file, const Convolution& p) {
  Source source(file);
  source.define("HAS_GROUPS", p.groups() > 1);
  for (const auto& [name, size] : {std::pair("groups", p.groups()), {"ic", p.group_ic()}, {"oc", p.group_oc()}})
    source.pass(name, size).pass_divisor(fmt::format("by_{}", name), size);
  define_index_type(source, p);
  define_window(source, p.window);
  define_factor(source, "src", p.src, p.src);
  define_padding(source, p.dst);
  return source;
}

// Returns the same, with the types and offsets of weights and dst.
template <class Convolution>
Source conv_source(const char* file, const Convolution& p) {
  Source source = window_source(file, p);
  define_factor(source, "weights", p.weights, p.weights);
  define_tensor(source, "dst", p.dst);
  return source;
}

// Passes phase_D, phase_H and phase_W: the size of the largest phase, whose pixels are a stride apart in the input.
inline void pass_phase_sizes(Source& source, const Window& window) {
  for (int i = 0; i < 3; ++i)
    source.pass_divisor(fmt::format("phase_{}", "DHW"[i]), div_up(window[i].in, window[i].stride));
}

// Returns the source for the gradient of the weights, with diff_dst. A ResultWriter defines dst.
inline Source weights_gradient_source(const char* file, const ConvBackwardWeightsProblem& p) {
  Source source = window_source(file, p);
  define_tensor(source, "diff_dst", p.diff_dst);
  return source;
}

}  // namespace anydnn::impl::gpu
