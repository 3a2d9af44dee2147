// How an implementation joins the library. It is a class with these members, and a line in its backend's list:
//
//   using Problem = ConvProblem;
//   struct Plan { ... };
//   static Answer<Plan> plan(Problem&, const DeviceInfo&);  // pure; may decide layouts that are `any`
//   Kernel(const Problem&, const Plan&, Device&);           // compiles; runs only for a plan that is used
//   void run(const Args&, Queue&) const;
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "common/core/arguments.hpp"
#include "common/core/device.hpp"
#include "common/core/problem.hpp"
#include "common/core/scratchpad.hpp"

namespace anydnn::impl {

template <class Plan>
struct Offer {
  Plan plan;
  double us = 0;               // the score: an estimate of the time
  ScratchLedger scratch = {};  // the bookings whose slots the plan holds
  // NOLINTNEXTLINE(*-redundant-member-init)
  std::string variant = {};      // tells one implementation's offers apart
  bool needs_alignment = false;  // it relies on Problem::aligned
};

struct Decline {
  std::string reason;
};

// The reason names the value at fault.
template <class... Values>
Decline decline(fmt::format_string<Values...> text, Values&&... values) {
  return {fmt::format(text, std::forward<Values>(values)...)};
}

// Offers, or else a reason.
template <class Plan>
struct Answer {
  Answer(Decline declined) : reason(std::move(declined.reason)) {}
  Answer(Offer<Plan> offer) : offers{std::move(offer)} {}
  Answer(std::vector<Offer<Plan>> several) : offers(std::move(several)) {}

  std::vector<Offer<Plan>> offers;
  std::string reason;
};

// The time of one launch that is bound by its arithmetic or else by its memory traffic.
inline double roofline_us(const DeviceInfo& device, double compute_us, double bytes) {
  return device.launch_us + std::max(compute_us, bytes / device.bandwidth);
}

class Executable {
 public:
  virtual ~Executable() = default;
  virtual void run(const Args& args, Queue& queue) const = 0;
};

// The type-erased form of a plan: it compiles when called.
using Recipe = std::function<std::unique_ptr<Executable>(const Problem&, Device&)>;

struct Implementation {
  const char* name;  // without the backend. Those that contain "ref" rank last
  algorithm alg;     // undef for the ordinary one of its kind
  const std::type_info* problem_type;
  std::function<Answer<Recipe>(Problem&, const DeviceInfo&)> plan;
};

template <class Kernel>
Implementation describe(const char* name, algorithm alg = algorithm::undef) {
  using Concrete = typename Kernel::Problem;
  using Plan = typename Kernel::Plan;
  struct Built final : Executable {
    Built(const Concrete& problem, const Plan& plan, Device& device) : kernel(problem, plan, device) {}
    void run(const Args& args, Queue& queue) const override { kernel.run(args, queue); }
    Kernel kernel;
  };
  const auto plan = [](Problem& problem, const DeviceInfo& device) {
    Answer<Plan> answer = Kernel::plan(static_cast<Concrete&>(problem), device);
    Answer<Recipe> erased = Decline{std::move(answer.reason)};
    for (Offer<Plan>& offer : answer.offers) {
      Recipe recipe = [chosen = std::move(offer.plan)](const Problem& settled, Device& target) {
        return std::make_unique<Built>(static_cast<const Concrete&>(settled), chosen, target);
      };
      erased.offers.push_back(
          {std::move(recipe), offer.us, offer.scratch, std::move(offer.variant), offer.needs_alignment});
    }
    return erased;
  };
  return {name, alg, &typeid(Concrete), plan};
}

}  // namespace anydnn::impl

// A backend's list is a macro of ANYDNN_IMPL(function) lines, expanded once with each of these.
#define ANYDNN_DECLARE_IMPL(function) ::anydnn::impl::Implementation function();
#define ANYDNN_ENROL_IMPL(function) function(),
