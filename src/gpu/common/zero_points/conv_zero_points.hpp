// Corrects the sums of a convolution, a deconvolution or a gradient of data for zero points. With the zero points y of
// src and z of the weights, the correction is sum(y * (weights - z)) + z * sum(src), over the taps that meet the image.
#pragma once

#include "common/problems/conv_backward.hpp"
#include "gpu/common/zero_points/zero_points.hpp"

namespace anydnn::impl::gpu {

// The problem is a ConvProblem or a ConvBackwardDataProblem.
std::optional<Decline> check_conv_zero_points(const Problem& problem, const DeviceInfo& device);
ZeroPointPlan plan_conv_zero_points(const Problem& problem, const PlanContext& context, ScratchLedger& ledger);

// Tells whether the problem is a forward convolution whose only zero point is one for all of src. A kernel may then
// define CORRECTS_TILE, and subtract the corrections itself. Those of a pixel lie side by side from
// corrections_offset(at) on, both as s64 in the epilogue's `corrections` and as s32 in NARROW_CORRECTIONS(epilogue).
// Reading up to kCorrectionsSlack past the last channel is safe.
bool has_row_of_corrections(const Problem& problem);
constexpr int64_t kCorrectionsSlack = 256;

}  // namespace anydnn::impl::gpu
