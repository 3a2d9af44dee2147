// What stands behind a primitive descriptor: an entry of the primitive cache, and a place in its ranking.
#pragma once

#include <memory>

#include "common/dispatch/cache_entry.hpp"
#include "common/runtime/engine.hpp"

namespace anydnn::impl {

class Description;

struct PrimitiveDesc {
  std::shared_ptr<Engine> engine;
  std::shared_ptr<const CacheEntry> entry;
  size_t index = 0;
  // This is the side of a reorder that may be on another engine.
  struct Guest {
    int arg = 0;
    std::shared_ptr<Engine> engine;
  } guest = {};
  // A primitive that takes run-time dimensions keeps its validation here, to run it again on an execution's tensors.
  std::function<std::shared_ptr<const CacheEntry>(Engine&, const Description&)> describe_again = nullptr;

  const Candidate& current() const { return entry->ranking().candidates[index]; }
};

inline const Problem& as_problem(const Problem& problem) { return problem; }
inline Problem& as_problem(Problem& problem) { return problem; }
inline Problem& as_problem(const std::shared_ptr<Problem>& problem) { return *problem; }

// The body of every primitive descriptor's constructor. `validate` returns the problem, or a pointer to it, or throws.
template <class Validate>
std::shared_ptr<PrimitiveDesc> choose(const engine& owner, bool allow_empty, Validate validate) {
  try {
    return guarded([&] {
      return std::make_shared<PrimitiveDesc>(
          PrimitiveDesc{owner.object(), unwrap(owner, "engine").decide(as_problem(validate()))});
    });
  } catch (const error&) {
    if (!allow_empty) throw;
    return nullptr;
  }
}

}  // namespace anydnn::impl
