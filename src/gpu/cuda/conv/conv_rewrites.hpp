// A rewrite replaces a convolution by another that gives the same results and suits the tensor cores better. It changes
// the layer that the loaders see, and rewrites.cuh maps its results back to the user's tensor.
//
// In the forward and backward-data passes, rewritten weights are filled up with zeros. Since 0 times infinity is NaN,
// an infinity or a NaN in the image then reaches more results than it otherwise would.
#pragma once

#include "gpu/cuda/conv/conv_gemm.hpp"

namespace anydnn::impl::cuda {

// A rewrite returns whether it applies. If it does not, it changes nothing.
using ConvRewrite = bool (*)(ConvGemm& gemm, const DeviceInfo& device);

// This suits an image of few channels. Each stride_h x stride_w pixels of the padded image become one packed pixel,
// which turns ResNet's 7x7 filter of stride 2 over 3 channels into a 4x4 one of stride 1 over 16. The packed pixels
// under a row of the filter are contiguous, so they are then read as the channels of one wide pixel: a 4x1 filter over
// 64 channels.
bool pack_stem(ConvGemm& gemm, const DeviceInfo& device);

// Merges several narrow groups into one, whose weights are block-diagonal.
bool merge_groups(ConvGemm& gemm, const DeviceInfo& device);

// Computes the gradient of an image of few channels in one forward convolution, whose output channels are the phases.
bool phases_as_channels(ConvGemm& gemm, const DeviceInfo& device);

// Lets neighbouring taps along W share one load of A. Each image row gets a few extra outputs, which are computed and
// dropped. The pixels under one tap are then those under the next, a few GEMM rows further down. It needs unit
// stride along W, comes after any other rewrite, and adds no zeros to the weights.
//
// In the gradient of the weights, pixels are K and the taps share a box of B. diff_dst is read as 0 at the extra
// outputs.
bool shift_taps(ConvGemm& gemm);

}  // namespace anydnn::impl::cuda
