#include "common/dispatch/cache_entry.hpp"

#include <set>

#include "common/dispatch/tuning.hpp"

namespace anydnn::impl {
namespace {

Target target_of(const Device& device) { return {&device.info(), &device.implementations()}; }

void require_a_candidate(const Ranking& ranking, const Problem& problem) {
  if (!ranking.candidates.empty()) return;
  fail(anydnn_unimplemented, "no implementation takes {}{}:\n  {}", to_string(problem),
       problem.aligned ? "" : " with pointers off alignment", join(explain(ranking), "\n  "));
}

std::vector<Target> targets_of(const std::vector<std::shared_ptr<Device>>& devices) {
  std::vector<Target> targets;
  targets.reserve(devices.size());
  for (const std::shared_ptr<Device>& device : devices) targets.push_back(target_of(*device));
  return targets;
}

// Returns a candidate's problem, bound to what its descriptor has told the user: the layouts, and the size of the
// scratchpad.
std::shared_ptr<Problem> as_promised(const Candidate& candidate) {
  std::shared_ptr<Problem> problem = candidate.problem->clone();
  if (problem->attr.scratchpad == scratchpad_mode::user) problem->attr.scratchpad_limit = candidate.scratch_bytes;
  return problem;
}

// Drivers have faults and limits that planning cannot know. So a candidate that fails to build is planned again, with
// smaller groups if that was the trouble, and otherwise without its implementation.
std::unique_ptr<Compiled> compile_or_replace(const Candidate& first, std::vector<std::shared_ptr<Device>> devices) {
  std::optional<error> first_failure;
  std::set<std::string> failed_families;
  for (Candidate next = first;;) {
    std::shared_ptr<Device>& device = devices[next.target];
    try {
      auto compiled = std::make_unique<Compiled>(next, device);
      if (!failed_families.empty()) {
        std::fputs(fmt::format("anydnn: {} failed to build, so {} runs in its place. The reason: {}\n", first.name,
                               next.name, first_failure->what())
                       .c_str(),
                   stderr);
      }
      return compiled;
    } catch (const error& failure) {
      if (failure.status != anydnn_runtime_error) throw;
      if (!first_failure) first_failure = failure;
      const auto* too_large = dynamic_cast<const GroupTooLarge*>(&failure);
      if (auto limited = too_large != nullptr ? device->with_group_limit(too_large->limit) : nullptr) {
        device = std::move(limited);
      } else {
        failed_families.insert(next.family);
      }
    }
    std::vector<Candidate> others = rank(*as_promised(first), targets_of(devices)).candidates;
    std::erase_if(others, [&](const Candidate& c) { return failed_families.contains(c.family); });
    if (others.empty()) throw error(*first_failure);
    next = others.front();
  }
}

Ranking rank_on(const Problem& problem, const std::vector<std::shared_ptr<Device>>& devices, const Settings& settings) {
  for (const Argument& argument : problem.arguments()) {
    if (!problem.takes_runtime_dims) refuse_runtime_dims(argument.tensor, argument_name(argument.key));
    require(!argument.written || !argument.tensor.overlaps_itself(),
            "{} is {}, whose strides put two results in one place", argument_name(argument.key), argument.tensor);
  }
  Ranking ranking = rank(problem, targets_of(devices), settings.implementation);
  if (settings.log_dispatch) log_line("dispatch", to_string(problem) + "\n  " + join(explain(ranking), "\n  "));
  require_a_candidate(ranking, problem);
  if (problem.attr.tuning.value_or(settings.tune) && settings.implementation.empty())
    tune(ranking, problem, devices, settings);
  return ranking;
}

}  // namespace

Compiled::Compiled(Candidate chosen, std::shared_ptr<Device> target)
    : candidate(std::move(chosen)),
      device(std::move(target)),
      arguments(candidate.problem->arguments()),
      label(candidate.name + "," + to_string(*candidate.problem)),
      executable(candidate.factory ? candidate.factory(*candidate.problem, *device) : nullptr) {}

const Compiled& Compiled::unaligned() const {
  return *unaligned_.get([&] {
    const std::shared_ptr<Problem> problem = as_promised(candidate);
    problem->aligned = false;
    const Target target = target_of(*device);
    Ranking ranking = rank(*problem, {&target, 1}, candidate.family);
    if (ranking.candidates.empty()) {  // Another kernel's slices may not fit the scratchpad that the user brought.
      problem->attr.split = Attributes().split;
      ranking = rank(*problem, {&target, 1}, candidate.family);
    }
    require_a_candidate(ranking, *problem);
    return compile_or_replace(ranking.candidates.front(), {device});
  });
}

CacheEntry::CacheEntry(const Problem& problem, std::vector<std::shared_ptr<Device>> devices, const Settings& settings)
    : devices_(std::move(devices)),
      ranking_(rank_on(problem, devices_, settings)),
      is_forced_(!settings.implementation.empty()),
      compiled_(ranking_.candidates.size()) {}

bool CacheEntry::may_compile_later(size_t candidate) const {
  const Candidate& chosen = ranking_.candidates[candidate];
  return candidate == 0 && !is_forced_ && chosen.factory && !devices_[chosen.target]->info().is_host;
}

const Compiled& CacheEntry::compile(size_t candidate) const {
  return *compiled_[candidate].get([&] {
    const Candidate& chosen = ranking_.candidates[candidate];
    if (candidate > 0 || is_forced_) return std::make_unique<Compiled>(chosen, devices_[chosen.target]);
    return compile_or_replace(chosen, devices_);
  });
}

}  // namespace anydnn::impl
