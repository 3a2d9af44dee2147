#include "gpu/cuda/gemm/fp8.hpp"

#include "common/core/nested.hpp"
#include "common/problems/conv.hpp"
#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::cuda {
namespace {

template <class Product>
Answer<KernelFactory> plan_on_fp8(const Implementation& inner, Product& p, const PlanContext& context) {
  if (context.arch < 89) return decline("the card is sm_{}; it needs sm_89 or later", context.arch);
  const auto src = std::ranges::find(p.conversions, ANYDNN_ARG_SRC, &InputConversion::id);
  const auto weights = std::ranges::find(p.conversions, ANYDNN_ARG_WEIGHTS, &InputConversion::id);
  if (src == p.conversions.end() || weights == p.conversions.end() || !is_fp8(src->from.type) ||
      !is_fp8(weights->from.type) || p.sums() > 1)
    return decline("it takes only a plain product of two fp8 factors");

  Product stored = p;
  stored.src = src->from;
  stored.weights = weights->from;
  stored.conversions.clear();
  for (const InputConversion& each : p.conversions) {
    const auto is_converted = [&](const Operand* operand) { return operand->arg == each.id; };
    if (std::ranges::any_of(p.operands(), is_converted)) return decline("{} needs converting", argument_name(each.id));
    if (!each.epilogue.steps.empty()) stored.conversions.push_back({each.id, each.from, each.from, each.epilogue});
  }
  const Answer<NestedPlan> answer = plan_nested(inner, stored, context);
  if (answer.offers.empty()) return Decline{answer.reason};
  const auto& settled = static_cast<const Product&>(*answer.offers[0].plan.problem);
  weights->from = settled.weights;
  p.dst = settled.dst;
  p.epilogue = settled.epilogue;

  std::vector<Offer<KernelFactory>> offers;
  for (const NestedOffer& offer : answer.offers) {
    NestedSequence sequence;
    sequence.add(offer);
    offers.push_back(sequence.finish(offer.variant));
  }
  return offers;
}

Operand scales_along_k(const MatmulProblem& p, int id) {
  const auto found = std::ranges::find(p.conversions, id, &InputConversion::id);
  return found == p.conversions.end() ? Operand() : found->epilogue.steps.front().operand;
}

// Defines NAME(epilogue, at), the scale at a Position in its factor.
void emit_scales(gpu::EpilogueEmitter& e, const std::string& name, const Operand& scales, const Tensor& dst) {
  gpu::Source& source = e.source();
  if (!scales) {
    source.generate(fmt::format("#define {}(epilogue, at) 1.f\n", name));
    return;
  }
  const Tensor table = scales.unexpanded();
  Tensor whole = dst;  // The table broadcasts along the axes on which this is larger.
  std::string grouping;
  for (const int i : {0, 1}) {
    const int d = table.rank() - 2 + i;
    whole.axes[d].size = std::max<int64_t>(table.size(d), 2);
    if (table.size(d) > 1) grouping += fmt::format("at.d[{0}] = (uindex_t)at.d[{0}] / {1}; ", d, scales.groups.at(i));
  }
  gpu::define_type(source, table.type);
  e.add_buffer(table.type, name + "s");
  source.generate_function("index_t", name + "_offset", "Position at",
                           fmt::format("{}return {};", grouping, offset_expression(source, table, whole)));
  source.generate(
      fmt::format("#define {0}(epilogue, at) read_{1}((epilogue).{0}s, {0}_offset(at))\n", name, table.type));
}

}  // namespace

Implementation on_fp8(Implementation inner, const char* name) {
  inner = std::move(inner).also_taking({DataType::f8_e4m3, DataType::f8_e5m2, DataType::e8m0});
  Implementation outer = inner;
  outer.name = name;
  outer.plan = [inner](Problem& p, const PlanContext& context) {
    if (auto* matmul = dynamic_cast<MatmulProblem*>(&p)) return plan_on_fp8(inner, *matmul, context);
    return plan_on_fp8(inner, static_cast<ConvProblem&>(p), context);
  };
  return std::move(outer).taking_unconverted();
}

BlockScales::BlockScales(const MatmulProblem& p)
    : src(scales_along_k(p, ANYDNN_ARG_SRC)), weights(scales_along_k(p, ANYDNN_ARG_WEIGHTS)) {}

std::optional<Decline> BlockScales::check(const MatmulProblem& p) const {
  const auto has_blocks = [&](const Operand& scales, int axis) {
    return !scales || scales.unexpanded().size(axis) == 1 || scales.groups.at(axis - p.row_axis()) % kBlock == 0;
  };
  if (has_blocks(src, p.column_axis()) && has_blocks(weights, p.row_axis()) && has_blocks(weights, p.column_axis()))
    return std::nullopt;
  return decline("scales that vary along K need groups that are multiples of {} along K, and along N too", kBlock);
}

const gpu::EpilogueHead& BlockScales::head() {
  static constexpr gpu::EpilogueHead kHead{.emit =
                                               [](gpu::EpilogueEmitter& e, const Problem& p) {
                                                 const BlockScales scales(static_cast<const MatmulProblem&>(p));
                                                 e.source().define("BLOCK_SCALES", true);
                                                 emit_scales(e, "src_scale", scales.src, p.dst);
                                                 emit_scales(e, "weights_scale", scales.weights, p.dst);
                                               },
                                           .add_args =
                                               [](gpu::KernelArgs& values, const Problem& p, const Args& args) {
                                                 const BlockScales scales(static_cast<const MatmulProblem&>(p));
                                                 for (const Operand* each : {&scales.src, &scales.weights}) {
                                                   if (*each) values.add(args[each->arg]);
                                                 }
                                               }};
  return kHead;
}

}  // namespace anydnn::impl::cuda
