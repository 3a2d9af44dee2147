// What stands behind a primitive descriptor: a decision, and a place in its ranking.
#pragma once

#include <memory>

#include "common/dispatch/cache_entry.hpp"
#include "common/runtime/engine.hpp"

namespace anydnn::impl {

struct Choice {
  std::shared_ptr<Engine> engine;
  std::shared_ptr<const Decision> decision;
  size_t index = 0;
  // The side of a reorder that may be on another engine.
  struct Guest {
    int arg = 0;
    std::shared_ptr<Engine> engine;
  } guest = {};

  const Candidate& current() const { return decision->ranking().candidates[index]; }
};

inline const Problem& as_problem(const Problem& problem) { return problem; }
inline const Problem& as_problem(const std::shared_ptr<Problem>& problem) { return *problem; }

// The body of every primitive descriptor's constructor. `validate` returns the problem, or a pointer to it, or throws.
template <class Validate>
std::shared_ptr<Choice> choose(const engine& owner, bool allow_empty, Validate validate) {
  try {
    return guarded([&] {
      return std::make_shared<Choice>(Choice{owner.object(), unwrap(owner, "engine").decide(as_problem(validate()))});
    });
  } catch (const error&) {
    if (!allow_empty) throw;
    return nullptr;
  }
}

}  // namespace anydnn::impl
