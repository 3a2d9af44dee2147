// The reorder of weights into the opaque layout that a Winograd convolution asks for, and out of it.
#include "common/problems/elementwise.hpp"
#include "gpu/common/winograd/padding.hpp"
#include "gpu/common/winograd/winograd_filters.hpp"

namespace anydnn::impl::gpu {
namespace {

class WinogradReorder {
 public:
  using Problem = ElementwiseProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    const Tensor& filters = p.src.opaque ? p.src : p.dst;
    if (p.kind != primitive::kind::reorder || !filters.opaque) return decline("it only reorders transformed weights");
    if (!p.epilogue.steps.empty()) return decline("the attributes ask for {}; it takes none", to_string(p.epilogue));
    if (p.src.opaque && p.dst.opaque && !same_meaning(p.src, p.dst)) {
      return decline("src {} and dst {} have different transforms; go through a plain layout", p.src, p.dst);
    }
    const double us = FilterTransform::estimate_us(FilterLayout::of(filters, filters.opaque.variant), device);
    return Offer<Plan>{.plan = {}, .us = us + PaddingEraser::estimate_us(p, device), .needs_alignment = p.aligned};
  }

  WinogradReorder(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : transform_(p.src, p.dst, p.aligned, device), padding_(p, device) {}

  void run(const Args& args, Queue& queue) const {
    transform_.run(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST], queue);
    padding_.run(args, queue);
  }

 private:
  FilterTransform transform_;
  PaddingEraser padding_;
};

}  // namespace

Implementation winograd_reorder() { return describe<WinogradReorder>("winograd_reorder"); }

}  // namespace anydnn::impl::gpu
