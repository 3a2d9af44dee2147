// The two kernels of the persistent form, as steps of a Recipe.
#pragma once

#include "common/composite/recipe.hpp"
#include "gpu/cuda/rnn/tiling.hpp"

namespace anydnn::impl::cuda {

// These are the tensors of one direction of a layer. Each is {steps, sequences, channels}, or lacks its first axes.
using LayerPlaces = std::array<Place, kLayerOperands>;

// Returns the packed weights, which are {layers, directions, elements}.
Place add_weight_packing(Recipe& recipe, const RnnProblem& p, const RnnTiling& tiling);
// The directions' places must differ only in their offsets.
void add_persistent_layer(Recipe& recipe, const Offer<RnnTiling>& tiling, const std::vector<LayerPlaces>& directions);

}  // namespace anydnn::impl::cuda
