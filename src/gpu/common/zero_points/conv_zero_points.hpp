// Corrects the sums of a convolution, a deconvolution or a gradient of data for zero points. With the zero points y of
// src and z of the weights, the correction is sum(y * (weights - z)) + z * sum(src), over the taps that meet the image.
#pragma once

#include "common/problems/conv_backward.hpp"
#include "gpu/common/zero_points/zero_points.hpp"

namespace anydnn::impl::gpu {

// The problem is a ConvProblem or a ConvBackwardDataProblem.
std::optional<Decline> check_conv_zero_points(const Problem& problem, const DeviceInfo& device);
ZeroPointPlan plan_conv_zero_points(const Problem& problem, const PlanContext& context, ScratchLedger& ledger);

}  // namespace anydnn::impl::gpu
