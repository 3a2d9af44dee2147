#pragma once

#include "drivers/geometry.hpp"
#include "run/attributes.hpp"

namespace bench {

// The sums of a convolution, {N, OC, pixels}, after the zero points and before all else. They are added in f64.
// With `swapped`, the weights are {[G,] IC, OC, taps...} for this geometry, as in backward data.
HostTensor convolve(const Geometry& g, const Tensors& tensors, bool swapped);

// The sums over the batch and the outputs of gradient * image, as {G, OC/G, IC/G * taps}.
HostTensor weights_gradient(const Geometry& g, const HostTensor& image, const HostTensor& gradient);

}  // namespace bench
