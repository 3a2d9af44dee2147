#pragma once

#include "attributes.hpp"
#include "geometry.hpp"

namespace bench {

// The sums of a convolution, {N, OC, pixels}, after the zero points and before all else. They are added in f64.
HostTensor convolve(const Geometry& geometry, const Tensors& tensors);

}  // namespace bench
