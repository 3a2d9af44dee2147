#include "gpu/cuda/gemm/staging.hpp"

#include "common/dispatch/ranking.hpp"
#include "common/problems/elementwise.hpp"
#include "gpu/common/implementations.hpp"

namespace anydnn::impl::cuda {

bool has_inside(const Tensor& tensor, int axis) {
  return tensor.is_plain() && (tensor.size(axis) == 1 || tensor.stride(axis) == 1);
}

Tensor in_aligned_lines(const Tensor& tensor, const Order& order, int64_t bytes) {
  Tensor wider = tensor;
  const int inner = order.back();
  wider.axes[inner].size = round_up(tensor.size(inner), bytes / size_of(tensor.type));
  Tensor result = wider.laid_out(order);
  result.axes[inner].size = result.axes[inner].padded = tensor.size(inner);
  return result;
}

void Staging::copy_in(int id, Tensor& tensor, const Tensor& layout, bool aligned, const DeviceInfo& device) {
  before_.push_back(plan_copy(id, tensor, layout, true, aligned, device));
  tensor = layout;
}

void Staging::copy_out(Problem& problem, const Tensor& layout, const DeviceInfo& device) {
  after_ = plan_copy(ANYDNN_ARG_DST, layout, problem.dst, false, problem.aligned, device);
  problem.dst = layout;
  for (Operand* operand : problem.operands()) {
    if (operand->arg == ANYDNN_ARG_DST) operand->arg = kArgOldDst;
  }
}

void Staging::prepare(Build build, std::vector<Replacement> replacements, double step_us) {
  before_.push_back({std::move(build), std::move(replacements)});
  us += step_us;
}

Staging::Step Staging::plan_copy(int id, const Tensor& from, const Tensor& to, bool inward, bool aligned,
                                 const DeviceInfo& device) {
  const std::vector<Implementation> reorders{gpu::elementwise(), gpu::transpose(), gpu::transpose_fours()};
  const Target target{&device, &reorders};
  const Candidate best = rank(ElementwiseProblem::copy(from, to, aligned), {&target, 1}).candidates.at(0);
  us += best.us;
  const Slot slot = ledger.book(inward ? to : from);
  const auto build = [=](Device& built_on) -> Run {
    return [=, reorder = std::shared_ptr(best.recipe(*best.problem, built_on)), kept = best.problem](const Args& args,
                                                                                                     Queue& queue) {
      Args own;
      own.set(ANYDNN_ARG_SRC, inward ? args[id] : args[slot]);
      own.set(ANYDNN_ARG_DST, inward ? args[slot] : args[id]);
      reorder->run(own, queue);
    };
  };
  return {build, {{id, slot}}};
}

Staging::Copier::Copier(const Staging& staging, Device& device) {
  for (const Step& step : staging.before_) before_.push_back({step.build(device), step.replacements});
  if (staging.after_.build) after_ = {staging.after_.build(device), staging.after_.replacements};
}

Args Staging::Copier::copy_in(Args args, Queue& queue) const {
  for (const Built& step : before_) {
    step.run(args, queue);
    for (const auto& [id, slot] : step.replacements) args.set(id, args[slot]);
  }
  for (const auto& [id, slot] : after_.replacements) {
    args.set(kArgOldDst, args[id]);
    args.set(id, args[slot]);
  }
  return args;
}

}  // namespace anydnn::impl::cuda
