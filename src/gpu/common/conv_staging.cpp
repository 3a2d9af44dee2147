#include "gpu/common/conv_staging.hpp"

#include "common/elementwise.hpp"
#include "gpu/common/implementations.hpp"

namespace anydnn::impl::gpu {
namespace {

Tensor with_aligned_pixels(const Tensor& tensor, const Order& order, int64_t bytes) {
  Tensor wider = tensor;
  const int channels = order.back();
  wider.axes[channels].size = round_up(tensor.size(channels), std::max<int64_t>(bytes / size_of(tensor.type), 1));
  Tensor result = wider.laid_out(order);
  result.axes[channels].size = result.axes[channels].padded = tensor.size(channels);
  return result;
}

}  // namespace

bool has_channels_inside(const Tensor& tensor, int channel_axis) {
  return tensor.is_plain() && (tensor.size(channel_axis) == 1 || tensor.stride(channel_axis) == 1);
}

ConvStaging::ConvStaging(const ConvProblem& problem, const DeviceInfo& device, const Needs& needs,
                         const ScratchLedger& booked)
    : inner_(problem), ledger_(booked) {
  if (needs.src) {
    inner_.src = with_aligned_pixels(problem.src, channels_last_order(5), needs.pixel_bytes);
    src_ = plan_copy(problem.src, inner_.src, inner_.src, device);
  }
  if (needs.weights) {
    inner_.weights = with_aligned_pixels(problem.weights, weights_channels_last_order(), needs.pixel_bytes);
    weights_ = plan_copy(problem.weights, inner_.weights, inner_.weights, device);
  }
  if (needs.dst) {
    inner_.dst = with_aligned_pixels(problem.dst, channels_last_order(5), needs.pixel_bytes);
    dst_ = plan_copy(inner_.dst, problem.dst, inner_.dst, device);
  }
}

ConvStaging::Copy ConvStaging::plan_copy(const Tensor& from, const Tensor& to, const Tensor& in_scratch,
                                         const DeviceInfo& device) {
  static const std::vector<Implementation> reorders{elementwise(), transpose()};
  const Target target{&device, &reorders};
  const Candidate best = rank(ElementwiseProblem::copy(from, to, inner_.aligned), {&target, 1}).candidates.at(0);
  us_ += best.us;
  return {best, ledger_.book(in_scratch)};
}

ConvStaging::Copier::Copier(const ConvStaging& staging, Device& device) {
  const auto build = [&](const std::optional<Copy>& copy) {
    return copy ? Built{copy->reorder.recipe(*copy->reorder.problem, device), copy->slot} : Built{};
  };
  src_ = build(staging.src_);
  weights_ = build(staging.weights_);
  dst_ = build(staging.dst_);
}

void ConvStaging::Copier::Built::run(Buffer from, Buffer to, Queue& queue) const {
  if (!executable) return;
  Args args;
  args.set(ANYDNN_ARG_SRC, from);
  args.set(ANYDNN_ARG_DST, to);
  executable->run(args, queue);
}

}  // namespace anydnn::impl::gpu
