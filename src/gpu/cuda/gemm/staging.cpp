#include "gpu/cuda/gemm/staging.hpp"

#include "common/problems/elementwise.hpp"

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

void Staging::copy_in(int id, Tensor& tensor, const Tensor& layout, bool aligned, const PlanContext& context) {
  // The bytes of fp8 only move, which every kernel can do.
  const DataType type = bits_of(tensor.type) == 8 && is_real(tensor.type) ? DataType::u8 : tensor.type;
  NestedOffer copy =
      best_nested(ElementwiseProblem::copy(tensor.retyped(type), layout.retyped(type), aligned), context).value();
  const Slot slot = ledger.book(layout);
  const auto earlier =
      std::find_if(replacements_.rbegin(), replacements_.rend(), [&](const Replacement& r) { return r.id == id; });
  earlier == replacements_.rend() ? copy.plan.route(ANYDNN_ARG_SRC, id)
                                  : copy.plan.route(ANYDNN_ARG_SRC, earlier->slot);
  copy.plan.route(ANYDNN_ARG_DST, slot);
  prepare(copy, {{id, slot}});
  tensor = layout;
}

void Staging::copy_out(Problem& problem, const Tensor& layout, const PlanContext& context) {
  NestedOffer copy = best_nested(ElementwiseProblem::copy(layout, problem.dst, problem.aligned), context).value();
  const Slot slot = ledger.book(layout);
  copy.plan.route(ANYDNN_ARG_SRC, slot);
  after_ = account_for(copy);
  replacements_.push_back({ANYDNN_ARG_DST, slot});
  problem.dst = layout;
  for (Operand* operand : problem.operands()) {
    if (operand->arg == ANYDNN_ARG_DST) operand->arg = kArgOldDst;
  }
}

void Staging::prepare(NestedOffer step, const std::vector<Replacement>& replacements) {
  // The step reads what the earlier ones have made, unless it routes that argument itself.
  for (auto earlier = replacements_.rbegin(); earlier != replacements_.rend(); ++earlier)
    step.plan.routes.insert(step.plan.routes.begin(), {earlier->id, earlier->slot, 0});
  before_.push_back(account_for(std::move(step)));
  replacements_.insert(replacements_.end(), replacements.begin(), replacements.end());
}

NestedPlan Staging::account_for(NestedOffer step) {
  us += step.us;
  step.plan.scratch = ledger.book(step.scratch);
  return std::move(step.plan);
}

Staging::Copier::Copier(const Staging& staging, Device& device) : replacements_(staging.replacements_) {
  for (const NestedPlan& step : staging.before_) before_.emplace_back(step, device);
  if (staging.after_) after_.emplace(*staging.after_, device);
}

Args Staging::Copier::copy_in(const Args& given, impl::Queue& queue) const {
  for (const NestedPrimitive& step : before_) step.run(given, queue);
  Args staged = given;
  staged.set(kArgOldDst, given[ANYDNN_ARG_DST]);
  for (const auto& [id, slot] : replacements_) staged.set(id, given[slot]);
  return staged;
}

}  // namespace anydnn::impl::cuda
