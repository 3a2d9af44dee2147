#include "common/problems/dropout.hpp"

#include "common/dispatch/adapters.hpp"

namespace anydnn::impl {
namespace {

constexpr int kMask = ANYDNN_ARG_ATTR_DROPOUT_MASK;

Answer<KernelFactory> draw_then_plan(const Implementation& inner, Problem& problem, const PlanContext& context) {
  if (!problem.dropout_step || !problem.attr.dropout) return inner.answer(problem, context);
  const Dropout dropout = *problem.attr.dropout;
  const Tensor mask = dropout.mask ? dropout.mask : problem.dst.retyped(DataType::u8).laid_out_like(problem.dst);
  const Tensor one = Tensor::row_major(Dims(mask.rank(), 1), DataType::f32);

  // The implementation sees two more steps, and no dropout.
  const size_t position = *problem.dropout_step;
  problem.dropout_step.reset();
  std::vector<Step>& steps = problem.epilogue.steps;
  const auto first = [&] { return steps.begin() + static_cast<ptrdiff_t>(position); };
  steps.insert(first(),
               {{.kind = Step::Kind::binary, .alg = algorithm::binary_mul, .operand = {kArgKeptFactor, one, true}},
                {.kind = Step::Kind::select,
                 .alg = algorithm::binary_select,
                 .operand = {kArgDropped, one, true},
                 .second = {kMask, mask}}});
  Answer<KernelFactory> answer = inner.answer(problem, context);
  problem.settle_layouts();
  NestedPlan last{problem.clone(), {}};
  steps.erase(first(), first() + 2);
  problem.dropout_step = position;
  if (answer.offers.empty()) return answer;

  DropoutMaskProblem p;
  p.options = {{}, dropout.seed_type, dropout.has_offset};
  p.dst = Tensor::row_major({mask.span()}, DataType::u8);
  std::optional<NestedOffer> draw = best_nested(p, context);
  if (!draw) return decline("nothing on its device draws the mask of dropout");
  NestedSequence drawing;
  last.route(kArgKeptFactor, drawing.ledger.book(one)).route(kArgDropped, drawing.ledger.book(one));
  dropout.mask ? last.route(kMask, kMask) : last.route(kMask, drawing.ledger.book(mask));
  draw->plan.routes = last.routes;
  draw->plan.route(ANYDNN_ARG_DST, last.routes.back().source);
  drawing.add(*draw);
  return drawing.before_each(std::move(answer), last);
}

}  // namespace

Implementation with_dropout(const Implementation& inner) { return adapted(inner, draw_then_plan); }

}  // namespace anydnn::impl
