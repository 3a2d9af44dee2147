// Other convolutions that give the same results and suit the tensor cores better. A view changes the layer that the
// loaders see; rewrites.cuh leads its results back.
//
// Forward and for backward data, a view's weights have zeros where the user's have nothing. So an infinity or a NaN in
// the image reaches more results than it would.
#pragma once

#include "gpu/cuda/conv/conv_gemm.hpp"

namespace anydnn::impl::cuda {

// Tells whether it applies. If not, it changes nothing.
using View = bool (*)(ConvGemm& gemm, const DeviceInfo& device);

// For an image of few channels. Each stride_h x stride_w pixels of the padded image become one packed pixel, which
// turns ResNet's 7x7 filter of stride 2 over 3 channels into a 4x4 one of stride 1 over 16. The packed pixels under a
// row of the filter are contiguous, so they are then read as the channels of one wide pixel: a 4x1 filter over 64
// channels.
bool pack_stem(ConvGemm& gemm, const DeviceInfo& device);

// For narrow groups: several become one, whose weights are block-diagonal.
bool merge_groups(ConvGemm& gemm, const DeviceInfo& device);

// For the gradient of an image of few channels: one forward convolution computes all phases, as its channels.
bool phases_as_channels(ConvGemm& gemm, const DeviceInfo& device);

// For a forward pass at unit stride along W, after the lowering and any other view. The rows of the image get outputs
// that are computed and dropped, until the pixels under one tap are those under its neighbour, a few rows of the
// product further down. They are then loaded once for both. This adds no zeros to the weights.
bool shift_taps(ConvGemm& gemm);

}  // namespace anydnn::impl::cuda
