#include "common/dispatch/ranking.hpp"

#include <algorithm>
#include <tuple>

#include "common/dispatch/bias_gradient.hpp"
#include "common/dispatch/input_conversions.hpp"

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

// Why an argument rules out an implementation before it is asked, if one does.
std::string objection(const Problem& problem, const DeviceInfo& device, const std::string& family) {
  for (const Argument& argument : problem.arguments()) {
    const Tensor& tensor = argument.tensor;
    if (tensor.type == DataType::f64 && device.backend != "cpu") return "only the CPU references take f64";
    if (tensor.opaque && !family.starts_with(tensor.opaque.owner)) {
      return fmt::format("{} is {}, a layout that it does not know", argument_name(argument.key), tensor);
    }
  }
  return {};
}

void ask(const Implementation& implementation, const Problem& problem, std::span<const Target> targets, size_t target,
         Ranking& ranking) {
  const DeviceInfo& device = *targets[target].info;
  const std::string family = device.backend + ":" + implementation.name;
  const std::shared_ptr<Problem> own = problem.clone();
  own->preludes.clear();
  std::string reason = own->adopt_algorithm(implementation.alg);
  if (reason.empty()) reason = objection(problem, device, family);
  Answer<Recipe> answer = reason.empty() ? implementation.plan(*own, device) : Decline{reason};
  own->settle_layouts();
  if (own->diff_bias && !answer.offers.empty()) add_bias_gradient(answer, *own, targets[target]);
  std::shared_ptr<Problem> outer = own;
  if (!problem.preludes.empty() && !answer.offers.empty()) {
    add_preludes(answer, own, problem.preludes, targets[target]);
    outer = own->clone();
    outer->preludes = problem.preludes;
  }
  if (answer.offers.empty()) return ranking.refusals.push_back({family, std::move(answer.reason)});

  const double moving = target == 0 ? 0 : transfer_us(*outer, *targets[0].info, device);
  for (Offer<Recipe>& offer : answer.offers) {
    const std::string name = offer.variant.empty() ? family : family + ":" + offer.variant;
    const int64_t scratch = offer.scratch.bytes();
    if (static_cast<size_t>(scratch) > problem.attr.scratchpad_limit) {
      ranking.refusals.push_back({name, fmt::format("it needs {} bytes of scratchpad; the limit is {}", scratch,
                                                    problem.attr.scratchpad_limit)});
    } else {
      ranking.candidates.push_back({family, name, target, outer, offer.us + moving, moving, scratch,
                                    offer.needs_alignment, false, std::move(offer.plan)});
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
  if (problem.dst.elements() == 0) return nothing_to_do(problem, *targets[0].info);
  Ranking ranking;
  for (size_t target = 0; target < targets.size(); ++target) {
    for (const Implementation& implementation : *targets[target].implementations) {
      if (*implementation.problem_type == typeid(problem)) ask(implementation, problem, targets, target, ranking);
    }
  }
  std::vector<Candidate>& all = ranking.candidates;
  const auto key = [](const Candidate& c) { return std::pair(c.is_reference(), c.us); };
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
