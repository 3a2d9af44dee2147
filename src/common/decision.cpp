#include "common/decision.hpp"

#include "common/tuning.hpp"

namespace anydnn::impl {
namespace {

Target target_of(const Device& device) { return {&device.info(), &device.implementations()}; }

void require_a_candidate(const Ranking& ranking, const Problem& problem) {
  if (!ranking.candidates.empty()) return;
  fail(anydnn_unimplemented, "no implementation takes {}{}:\n  {}", to_string(problem),
       problem.aligned ? "" : " with pointers off alignment", join(explain(ranking), "\n  "));
}

Ranking rank_on(const Problem& problem, const std::vector<std::shared_ptr<Device>>& devices, const Settings& settings) {
  const bool may_be_open = problem.kind == primitive::kind::matmul || problem.kind == primitive::kind::reorder;
  for (const Argument& argument : problem.arguments()) {
    require(may_be_open || !argument.tensor.is_open(), "{} is {}, but only matmul and reorder take run-time dimensions",
            argument_name(argument.key), argument.tensor);
    require(!argument.written || !argument.tensor.overlaps_itself(),
            "{} is {}, whose strides put two results in one place", argument_name(argument.key), argument.tensor);
  }
  std::vector<Target> targets;
  targets.reserve(devices.size());
  for (const std::shared_ptr<Device>& device : devices) targets.push_back(target_of(*device));
  Ranking ranking = rank(problem, targets, settings.implementation);
  if (settings.log_dispatch) log_line("dispatch", to_string(problem) + "\n  " + join(explain(ranking), "\n  "));
  require_a_candidate(ranking, problem);
  if (problem.attr.tuning.value_or(settings.tune) && settings.implementation.empty())
    tune(ranking, problem, devices, settings);
  return ranking;
}

}  // namespace

Compiled::Compiled(Candidate chosen, Device& target)
    : candidate(std::move(chosen)),
      device(target),
      arguments(candidate.problem->arguments()),
      label(candidate.name + "," + to_string(*candidate.problem)),
      executable(candidate.recipe ? candidate.recipe(*candidate.problem, target) : nullptr) {}

const Compiled& Compiled::unaligned() const {
  return *unaligned_.get([&] {
    const std::shared_ptr<Problem> problem = candidate.problem->clone();
    problem->aligned = false;
    if (problem->attr.scratchpad == scratchpad_mode::user) problem->attr.scratchpad_limit = candidate.scratch_bytes;
    const Target target = target_of(device);
    Ranking ranking = rank(*problem, {&target, 1}, candidate.family);
    if (ranking.candidates.empty()) {  // another kernel's slices may not fit the scratchpad that the user brought
      problem->attr.split = Attributes().split;
      ranking = rank(*problem, {&target, 1}, candidate.family);
    }
    require_a_candidate(ranking, *problem);
    return std::make_unique<Compiled>(ranking.candidates.front(), device);
  });
}

Decision::Decision(const Problem& problem, std::vector<std::shared_ptr<Device>> devices, const Settings& settings)
    : devices_(std::move(devices)),
      ranking_(rank_on(problem, devices_, settings)),
      compiled_(ranking_.candidates.size()) {}

const Compiled& Decision::compile(size_t candidate) const {
  return *compiled_[candidate].get([&] {
    const Candidate& chosen = ranking_.candidates[candidate];
    return std::make_unique<Compiled>(chosen, *devices_[chosen.target]);
  });
}

}  // namespace anydnn::impl
