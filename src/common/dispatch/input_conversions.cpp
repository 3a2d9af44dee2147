#include "common/dispatch/input_conversions.hpp"

#include <set>

#include "common/dispatch/adapters.hpp"

namespace anydnn::impl {
namespace {

// Tells whether the tensor has at most one block, and whether a block of this axis and its groups nest.
bool can_split_axis(const Tensor& tensor, int axis, int64_t group) {
  const int64_t block = tensor.block_size(axis);
  return tensor.blocks.size() <= 1 && (block % group == 0 || group % block == 0);
}

// Does what split_axis does, for a tensor that can_split_axis accepts.
Tensor split_blocked_axis(const Tensor& tensor, int axis, int64_t group) {
  Tensor result = split_axis(tensor, axis, group);
  if (tensor.is_plain() || tensor.blocks[0].axis < axis) return result;
  const auto [blocked_axis, block] = tensor.blocks[0];
  if (blocked_axis > axis) {
    result.blocks = {{blocked_axis + 1, block}};
  } else if (group >= block) {  // A group has whole blocks.
    result.axes[axis].stride = group / block * tensor.stride(axis);
    result.blocks = {{axis + 1, block}};
  } else {  // A block has whole groups.
    result.axes[axis].padded = tensor.axes[axis].padded / group;
    result.axes[axis].stride = tensor.stride(axis);
    result.blocks = {{axis, block / group}};
    if (group > 1) result.blocks.push_back({axis + 1, group});
  }
  return result;
}

// Cuts the last two axes of a conversion into groups and the places within them, along which grouped scales and zero
// points then broadcast. They are then read as the user brings them, so it returns their ids.
std::set<int> read_groups_in_place(ElementwiseProblem& p) {
  std::array<int64_t, 2> groups{1, 1};
  for (const Operand* operand : p.operands()) {
    for (const int i : {0, 1}) {
      if (operand->groups[i] > 1 && groups[i] > 1 && operand->groups[i] != groups[i]) return {};
      groups[i] = std::max(groups[i], operand->groups[i]);
    }
  }
  const int rank = p.dst.rank();
  if ((groups[0] == 1 && groups[1] == 1) || rank + 2 > ANYDNN_MAX_NDIMS) return {};
  if (!can_split_axis(p.src, rank - 2, groups[0]) || !can_split_axis(p.src, rank - 1, groups[1])) return {};

  const auto split = [&](const Tensor& tensor, const std::array<int64_t, 2>& own) {
    return split_blocked_axis(split_blocked_axis(tensor, rank - 1, groups[1] / own[1]), rank - 2, groups[0] / own[0]);
  };
  p.src = split(p.src, {1, 1});
  p.dst = split(p.dst, {1, 1});
  std::set<int> ids;
  for (Operand* operand : p.operands()) {
    if (operand->has_groups()) ids.insert(operand->arg);
    *operand = {operand->arg, split(operand->unexpanded(), operand->groups), operand->flat};
  }
  return ids;
}

Answer<KernelFactory> convert_then_plan(const Implementation& inner, Problem& problem, const PlanContext& context) {
  if (problem.conversions.empty()) return inner.answer(problem, context);
  std::vector<InputConversion> conversions = std::exchange(problem.conversions, {});
  // The implementation must not see the zero points and scales that are applied before it, or it may decline them.
  const Attributes given = problem.attr;
  problem.attr.constant_weights = false;  // They may be written by a conversion.
  for (const InputConversion& each : conversions) {
    for (const Operand* operand : each.epilogue.operands()) problem.attr.quantization.erase(operand->arg);
  }
  Answer<KernelFactory> answer = inner.answer(problem, context);
  problem.settle_layouts();
  NestedPlan last{problem.clone(), {}};
  problem.attr = given;
  problem.conversions = std::move(conversions);
  problem.settle_layouts();
  if (answer.offers.empty()) return answer;

  std::vector<std::pair<int, ElementwiseProblem>> steps;
  std::set<int> read_in_place;
  for (const InputConversion& each : problem.conversions) {
    if (each.to.elements() == 0 || read_in_place.contains(each.id)) continue;
    ElementwiseProblem p =
        ElementwiseProblem::copy(each.from, each.to, problem.aligned && each.id < ANYDNN_ARG_ATTR_SCALES);
    p.epilogue = each.epilogue;
    read_in_place.merge(read_groups_in_place(p));
    steps.emplace(steps.begin(), each.id, std::move(p));
  }
  NestedSequence converting;
  for (const auto& [id, p] : steps) {
    std::optional<NestedOffer> step = best_nested(p, context);
    if (!step) return decline("nothing on its device converts {} {}", argument_name(id), p.src);
    const Slot converted = converting.ledger.book(p.dst);
    step->plan.routes = last.routes;  // It may read what the earlier steps have made, such as expanded scales.
    step->plan.route(ANYDNN_ARG_SRC, id).route(ANYDNN_ARG_DST, converted);
    converting.add(*step);
    last.route(id, converted);
  }
  return converting.before_each(std::move(answer), last);
}

}  // namespace

void expand_groups_first(Problem& problem, int id, const Tensor& tensor) {
  for (const int arg : {ANYDNN_ARG_ATTR_SCALES | id, ANYDNN_ARG_ATTR_ZERO_POINTS | id}) {
    const Operand values = quantization_operand(problem.attr, arg, tensor);
    if (!values || !problem.attr.quantization.at(arg).has_groups()) continue;
    require(tensor.rank() >= 2, "{} has groups, which need 2 dimensions, but the tensor is {}", argument_name(arg),
            tensor);
    // Each of the last two axes becomes the groups and the places within one, along which the values broadcast.
    const Tensor& full = values.tensor;
    Dims from{1};
    for (int d = 0; d + 2 < full.rank(); ++d) from[0] *= full.size(d);
    Dims to = from;
    for (const int i : {0, 1}) {
      const int d = full.rank() - 2 + i;
      const int64_t group = values.groups[i];
      require(full.size(d) % group == 0, "{} has groups of {}, which do not divide dimension {} of {}",
              argument_name(arg), problem.attr.quantization.at(arg).groups, d, tensor);
      from.insert(from.end(), {full.size(d) / group, 1});
      to.insert(to.end(), {full.size(d) / group, group});
    }
    problem.conversions.push_back({arg, Tensor::row_major(from, full.type), Tensor::row_major(to, full.type), {}});
  }
}

Implementation with_input_conversions(const Implementation& inner) { return adapted(inner, convert_then_plan); }

}  // namespace anydnn::impl
