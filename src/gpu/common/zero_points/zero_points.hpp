// Lets a fast integer kernel ignore zero points. It multiplies the bytes as they are, and the first step of its
// epilogue subtracts, in 64 bits, what the zero points would have taken from each sum. Small kernels prepare that
// beforehand.
#pragma once

#include "common/core/nested.hpp"
#include "gpu/common/codegen/epilogue.hpp"

namespace anydnn::impl::gpu {

// Tells whether the problem is an integer product with a zero point of src or of the weights.
bool has_zero_points(const Problem& problem);
// Declines the zero points that cannot be handled in this way.
std::optional<Decline> check_zero_points(const Problem& problem, const DeviceInfo& device);

struct ZeroPointPlan {
  // The step fills the slot, which the epilogue then reads as the argument `id`.
  struct Preparation {
    NestedOffer step;
    int id;
    Slot slot;
  };
  std::vector<Preparation> preparations;
  const EpilogueHead* head;  // The kernel's source must define the macros that zero_points.h names.
};

// The problem's layouts must be decided.
ZeroPointPlan plan_zero_points(const Problem& problem, const PlanContext& context, ScratchLedger& ledger);

// The rest is what the corrections of convolutions and of matrix products share.

// The epilogue reads what was prepared as these arguments, which an integer product does not otherwise have.
constexpr int kArgWeightsSums = ANYDNN_ARG_WEIGHTS_1;
constexpr int kArgSrcSums = ANYDNN_ARG_SRC_1;

// Declines a sum of so many terms if, before its correction, it might not fit an s32.
std::optional<Decline> check_corrected_terms(int64_t terms);
// Subtracts an expression of type s64 from each x[i].
void emit_correction(EpilogueEmitter& e, const std::string& correction);

}  // namespace anydnn::impl::gpu
