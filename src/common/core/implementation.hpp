// How an implementation joins the library: it is a class that satisfies IsImplementation, and a line in its backend's
// list.
#pragma once

#include <algorithm>
#include <concepts>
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
  double us = 0;                 // This is the score, an estimate of the time.
  ScratchLedger scratch = {};    // These are the bookings whose slots the plan holds.
  std::string variant = {};      // It tells one implementation's offers apart.
  bool needs_alignment = false;  // It relies on Problem::aligned.

  template <class Other>
  Offer<Other> with_plan(Other other) const {
    return {
        .plan = std::move(other), .us = us, .scratch = scratch, .variant = variant, .needs_alignment = needs_alignment};
  }
};

struct Decline {
  std::string reason;
};

// The reason names the value at fault.
template <class... Values>
Decline decline(fmt::format_string<Values...> text, Values&&... values) {
  return {fmt::format(text, std::forward<Values>(values)...)};
}

// An Answer has offers, or else a reason.
template <class Plan>
struct Answer {
  Answer(Decline declined) : reason(std::move(declined.reason)) {}
  Answer(Offer<Plan> offer) : offers{std::move(offer)} {}
  Answer(std::vector<Offer<Plan>> several) : offers(std::move(several)) {}

  std::vector<Offer<Plan>> offers;
  std::string reason;
};

// Returns the time of one launch that is bound by its arithmetic or else by its memory traffic.
inline double roofline_us(const DeviceInfo& device, double compute_us, double bytes) {
  return device.launch_us + std::max(compute_us, bytes / device.bandwidth);
}

class Executable {
 public:
  virtual ~Executable() = default;
  virtual void run(const Args& args, Queue& queue) const = 0;
};

// This is the type-erased form of a plan: it compiles when called.
using KernelFactory = std::function<std::unique_ptr<Executable>(const Problem&, Device&)>;

// Planning knows the device's figures and its implementations, and nothing else. So it needs no device to be present.
struct PlanContext : DeviceInfo {
  PlanContext(const DeviceInfo& info, const std::vector<Implementation>& list)
      : DeviceInfo(info), implementations(list) {}
  explicit PlanContext(const Device& device) : PlanContext(device.info(), device.implementations()) {}

  const std::vector<Implementation>& implementations;
};

struct Implementation {
  const char* name;  // The backend's name goes before it.
  algorithm alg;     // It is undef for the ordinary algorithm of its kind.
  const std::type_info* problem_type;
  std::function<Answer<KernelFactory>(Problem&, const PlanContext&)> plan;
  TypeSet types = kCommonTypes;  // Every argument must have one of these.
  bool is_reference = false;     // A reference ranks after all the others, whatever its score.
  // It then does Problem::conversions itself, and so reads compressed weights as the user stores them.
  bool takes_unconverted = false;

  // Declines the types that it has not opted in to, and otherwise plans.
  Answer<KernelFactory> answer(Problem& problem, const PlanContext& context) const {
    if (types == TypeSet::all()) return plan(problem, context);
    for (const Argument& a : problem.arguments()) {
      if (!types.contains(a.tensor.type))
        return decline("{} is {}, a type that it does not take", argument_name(a.key), a.tensor.type);
    }
    return plan(problem, context);
  }

  // These follow describe().
  Implementation also_taking(TypeSet more) && {
    types = types | more;
    return std::move(*this);
  }
  Implementation as_reference() && {
    is_reference = true;
    return std::move(*this).also_taking({DataType::f64});
  }
  Implementation taking_unconverted() && {
    takes_unconverted = true;
    return std::move(*this);
  }
};

template <class Kernel>
concept IsImplementation = requires(typename Kernel::Problem& problem, const typename Kernel::Plan& plan,
                                    const PlanContext& context, Device& device, const Kernel& kernel, const Args& args,
                                    Queue& queue) {
  // Planning is pure, and may decide the layouts that are `any`. It can take the context as a DeviceInfo.
  { Kernel::plan(problem, context) } -> std::same_as<Answer<typename Kernel::Plan>>;
  // The constructor compiles, and runs only for a plan that is used. The problem outlives the object.
  Kernel(problem, plan, device);
  kernel.run(args, queue);
};

// A class that is written for the base of several problems names one of them as `Concrete`.
template <IsImplementation Kernel, class Concrete = typename Kernel::Problem>
Implementation describe(const char* name, algorithm alg = algorithm::undef) {
  using Plan = typename Kernel::Plan;

  struct Built final : Executable {
    Built(const Concrete& problem, const Plan& plan, Device& device) : kernel(problem, plan, device) {}
    void run(const Args& args, Queue& queue) const override { kernel.run(args, queue); }
    Kernel kernel;
  };

  const auto plan = [](Problem& problem, const PlanContext& device) {
    Answer<Plan> answer = Kernel::plan(static_cast<Concrete&>(problem), device);
    Answer<KernelFactory> erased = Decline{std::move(answer.reason)};
    erased.offers.reserve(answer.offers.size());
    for (Offer<Plan>& offer : answer.offers) {
      KernelFactory factory = [chosen = std::move(offer.plan)](const Problem& settled, Device& target) {
        return std::make_unique<Built>(static_cast<const Concrete&>(settled), chosen, target);
      };
      erased.offers.push_back(offer.with_plan(std::move(factory)));
    }
    return erased;
  };
  return {.name = name, .alg = alg, .problem_type = &typeid(Concrete), .plan = plan};
}

}  // namespace anydnn::impl

// A backend's list is a macro of ANYDNN_IMPL(function) lines, expanded once with each of these.
#define ANYDNN_DECLARE_IMPL(function) ::anydnn::impl::Implementation function();
#define ANYDNN_ENROL_IMPL(function) function(),
