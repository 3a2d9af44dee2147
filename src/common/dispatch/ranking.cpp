#include "common/dispatch/ranking.hpp"

#include <algorithm>
#include <tuple>

#include "common/core/nested.hpp"

namespace anydnn::impl {
namespace {

// A transfer waits for both devices, and costs this much before its first byte.
constexpr double kTransferLatencyUs = 10;

double transfer_us(const Problem& problem, const DeviceInfo& home, const DeviceInfo& away) {
  const std::vector<Argument> arguments = problem.arguments();
  double bytes = 0;
  for (const Argument& a : arguments)
    bytes += static_cast<double>(a.tensor.span_bytes()) * (a.read && a.written ? 2 : 1);
  double total = 0;
  for (const DeviceInfo* device : {&home, &away}) {
    if (!device->is_host)
      total += kTransferLatencyUs * static_cast<double>(arguments.size()) + bytes / device->link_bandwidth;
  }
  return total;
}

void ask(const Implementation& implementation, const Problem& problem, const std::vector<Argument>& opaque,
         const PlanContext& context, const DeviceInfo& home, size_t target, Ranking& ranking) {
  const std::string family = context.backend + ":" + implementation.name;
  Answer<NestedPlan> answer = plan_nested(implementation, problem, context, opaque);
  if (answer.offers.empty()) return ranking.refusals.push_back({family, std::move(answer.reason)});

  const double moving = target == 0 ? 0 : transfer_us(*answer.offers[0].plan.problem, home, context);
  for (NestedOffer& offer : answer.offers) {
    std::string name = offer.variant.empty() ? family : family + ":" + offer.variant;
    const int64_t scratch = offer.scratch.bytes();
    if (static_cast<size_t>(scratch) > problem.attr.scratchpad_limit) {
      ranking.refusals.push_back({name, fmt::format("it needs {} bytes of scratchpad; the limit is {}", scratch,
                                                    problem.attr.scratchpad_limit)});
    } else {
      ranking.candidates.push_back({.family = family,
                                    .name = std::move(name),
                                    .target = target,
                                    .problem = std::move(offer.plan.problem),
                                    .us = offer.us + moving,
                                    .transfer_us = moving,
                                    .scratch_bytes = scratch,
                                    .needs_alignment = offer.needs_alignment,
                                    .is_reference = implementation.is_reference,
                                    .factory = std::move(offer.plan.factory)});
    }
  }
}

Ranking nothing_to_do(const Problem& problem, const DeviceInfo& device) {
  const std::shared_ptr<Problem> settled = problem.clone();
  settled->settle_layouts();
  Candidate candidate;
  candidate.family = candidate.name = device.backend + ":empty";
  candidate.problem = settled;
  candidate.is_optimal = true;
  return {{candidate}, {}};
}

}  // namespace

Ranking rank(const Problem& problem, std::span<const Target> targets, const std::string& preferred) {
  if (problem.has_nothing_to_do()) return nothing_to_do(problem, *targets[0].info);
  const std::vector<Argument> opaque = opaque_arguments(problem);
  Ranking ranking;
  for (size_t target = 0; target < targets.size(); ++target) {
    const PlanContext context(*targets[target].info, *targets[target].implementations);
    for (const Implementation& implementation : context.implementations) {
      if (*implementation.problem_type == typeid(problem))
        ask(implementation, problem, opaque, context, *targets[0].info, target, ranking);
    }
  }
  std::vector<Candidate>& all = ranking.candidates;
  const auto key = [](const Candidate& c) { return std::pair(c.is_reference, c.us); };
  std::stable_sort(all.begin(), all.end(), [&](const Candidate& a, const Candidate& b) { return key(a) < key(b); });
  for (Candidate& candidate : all) candidate.is_optimal = key(candidate) == key(all.front());
  std::stable_partition(all.begin(), all.end(),
                        [&](const Candidate& c) { return c.name.find(preferred) != std::string::npos; });
  return ranking;
}

std::vector<std::string> explain(const Ranking& ranking) {
  std::vector<std::string> lines;
  lines.reserve(ranking.candidates.size() + ranking.refusals.size());
  for (const Candidate& c : ranking.candidates) {
    lines.push_back(fmt::format("{}: {:.2f} us, {} bytes of scratchpad", c.name, c.us, c.scratch_bytes));
  }
  for (const Refusal& refusal : ranking.refusals) lines.push_back(refusal.name + ": " + refusal.reason);
  return lines;
}

}  // namespace anydnn::impl
