// Walks each backend's list of implementations, and fails for an entry that no sample problem reaches.
#include "support/sample_problems.hpp"

namespace anydnn::test {
namespace {

// The references compute convolutions directly, and know no opaque layout. A composite's reference is itself, made of
// references.
impl::NestedOffer reference_for(const impl::Problem& given, const engine& cpu) {
  const std::shared_ptr<impl::Problem> problem = given.clone();
  if (problem->alg == algorithm::convolution_winograd) problem->alg = algorithm::convolution_direct;
  problem->dst.opaque = {};
  const impl::Device& device = cpu.object()->home();
  std::vector<impl::Implementation> references = device.implementations();
  std::erase_if(references, [](const impl::Implementation& entry) {
    return !entry.is_reference && !std::string_view(entry.name).starts_with("nested_");
  });
  const std::optional<impl::NestedOffer> offer = best_nested(*problem, impl::PlanContext(device.info(), references));
  if (!offer) throw std::logic_error("no reference takes " + to_string(given));
  return *offer;
}

using EveryImplementation = OnEachBackend<>;
ON_EACH_BACKEND(EveryImplementation);

TEST_P(EveryImplementation, RunsASampleAndAgreesWithTheReference) {
  const Samples samples = GetParam() == std::string_view("cpu") ? sample_problems() : sample_problems_for_gpu(eng);
  const engine cpu(engine::kind::cpu, 0);
  const impl::Device& device = eng.object()->home();
  for (const impl::Implementation& entry : device.implementations()) {
    SCOPED_TRACE(name_of(entry));
    const std::optional<impl::NestedOffer> offer = first_offer(entry, samples, device);
    if (!offer) {
      ADD_FAILURE() << "it takes none of the problems in sample_problems.hpp";
      continue;
    }
    const auto expected = run_directly(reference_for(*offer->plan.problem, cpu), cpu);
    for (const auto& [key, values] : run_directly(*offer, eng))
      EXPECT_THAT(values, testing::Pointwise(testing::FloatNear(5e-3F), expected.at(key)));
  }
}

}  // namespace
}  // namespace anydnn::test
