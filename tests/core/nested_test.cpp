// Tests what an implementation can ask of the core: nested primitives, unconverted inputs, and data types.
#include "common/dispatch/adapters.hpp"
#include "common/problems/elementwise.hpp"
#include "common/problems/matmul.hpp"
#include "support/direct_run.hpp"

namespace anydnn::test {
namespace {

using impl::Answer;
using impl::KernelFactory;
using impl::PlanContext;

// Takes a matmul with its weights as the user stores them. It asks for the best reorder, and then for the best matmul.
Answer<KernelFactory> plan_own_conversion(impl::Problem& given, const PlanContext& context) {
  if (given.conversions.size() != 1) return impl::decline("it takes one compressed input");
  given.settle_layouts();
  const impl::InputConversion& weights = given.conversions[0];
  impl::NestedSequence sequence;
  const impl::Slot expanded = sequence.ledger.book(weights.to);

  impl::NestedOffer reorder =
      best_nested(impl::ElementwiseProblem::copy(weights.from, weights.to, true), context).value();
  reorder.plan.route(ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS).route(ANYDNN_ARG_DST, expanded);
  sequence.add(reorder);

  const std::shared_ptr<impl::Problem> plain = given.clone();
  plain->conversions.clear();
  impl::NestedOffer product = best_nested(*plain, context).value();
  product.plan.route(ANYDNN_ARG_WEIGHTS, expanded);
  sequence.add(product);
  return sequence.finish();
}

impl::Implementation own_conversion() {
  return {
      .name = "own_conversion", .alg = {}, .problem_type = &typeid(impl::MatmulProblem), .plan = plan_own_conversion};
}

class Nested : public OnEachBackend<> {
 protected:
  static constexpr memory::dim kM = 3, kK = 40, kN = 24;

  std::shared_ptr<impl::Problem> matmul_with(dt src, dt weights) const {
    primitive_attr attr;
    attr.set_fpmath_mode(fpmath_mode::strict, true);
    return problem_of(matmul::primitive_desc(engine(engine::kind::cpu, 0), {{kM, kK}, src, tag::ab},
                                             {{kK, kN}, weights, tag::ab}, {{kM, kN}, dt::f32, tag::ab}, attr));
  }
  Answer<impl::NestedPlan> ask(const impl::Implementation& entry, const impl::Problem& problem) const {
    return plan_nested(impl::with_nested_steps({entry})[0], problem, PlanContext(eng.object()->home()));
  }
};
ON_EACH_BACKEND(Nested);

TEST_P(Nested, AnImplementationCanTakeCompressedWeightsAndAskForOthers) {
  const Answer<impl::NestedPlan> answer = ask(own_conversion().taking_unconverted(), *matmul_with(dt::f16, dt::s8));
  ASSERT_EQ(answer.offers.size(), 1U) << answer.reason;
  const std::vector<float> a = pattern({{kM, kK}, dt::f16, tag::ab}, ANYDNN_ARG_SRC);
  const std::vector<float> b = pattern({{kK, kN}, dt::s8, tag::ab}, ANYDNN_ARG_WEIGHTS);
  std::vector<float> expected(kM * kN);
  for (int i = 0; i < kM * kN; ++i) {
    for (int k = 0; k < kK; ++k) expected[i] += a[i / kN * kK + k] * b[k * kN + i % kN];
  }
  EXPECT_EQ(run_directly(answer.offers[0], eng).at(ANYDNN_ARG_DST), expected);
}

TEST_P(Nested, ByDefaultAnImplementationSeesConvertedInputs) {
  EXPECT_EQ(ask(own_conversion(), *matmul_with(dt::f16, dt::s8)).reason, "it takes one compressed input");
}

TEST_P(Nested, AnImplementationIsAskedOnlyAboutTypesThatItOptedInTo) {
  const std::shared_ptr<impl::Problem> problem = matmul_with(dt::f64, dt::f64);
  EXPECT_EQ(ask(own_conversion(), *problem).reason, "ANYDNN_ARG_SRC is f64, a type that it does not take");
  EXPECT_EQ(ask(own_conversion().also_taking({dt::f64}), *problem).reason, "it takes one compressed input");
}

TEST(Args, HoldAnyNumberOfBuffers) {
  constexpr int kCount = 3 * impl::Args::kUsualCount;
  impl::Args args;
  for (int id = 0; id < kCount; ++id) args.set(id, {nullptr, id});
  const impl::Args copy = args;
  args.set(0, {nullptr, -1});
  for (int id = 0; id < kCount; ++id) EXPECT_EQ(copy[id].offset, id);
}

}  // namespace
}  // namespace anydnn::test
