// One problem on one engine: its ranking, and the candidates that have been compiled. The primitive cache holds these.
#pragma once

#include <memory>
#include <vector>

#include "common/dispatch/ranking.hpp"
#include "common/util/cache.hpp"
#include "common/util/settings.hpp"

namespace anydnn::impl {

// This is a candidate that is ready to run.
struct Compiled {
  Compiled(Candidate chosen, std::shared_ptr<Device> target);

  // Returns the one to run instead when an argument is off alignment. It is planned and compiled at the first need.
  const Compiled& unaligned() const;

  Candidate candidate;
  std::shared_ptr<Device> device;
  std::vector<Argument> arguments;
  std::string label;                       // It names the implementation and the problem, for profiles.
  std::unique_ptr<Executable> executable;  // It is null if there is nothing to compute.

 private:
  Once<std::unique_ptr<Compiled>> unaligned_;
};

class CacheEntry {
 public:
  // Fails, with every reason, if no implementation takes the problem.
  CacheEntry(const Problem& problem, std::vector<std::shared_ptr<Device>> devices, const Settings& settings);

  const Ranking& ranking() const { return ranking_; }
  // If the first candidate fails to build, the best one that builds for the same layouts takes its place. Any other,
  // and one that ANYDNN_IMPL asked for, is the user's own choice and fails with the reason.
  const Compiled& compile(size_t candidate) const;
  // The CPU has nothing to compile, and a user who chose a candidate wants to hear at once that it fails.
  bool may_compile_later(size_t candidate) const;
  // Returns true only the first time, so that many primitives of one entry queue one job.
  bool claim_background_job() const { return !has_background_job_.exchange(true); }

 private:
  std::vector<std::shared_ptr<Device>> devices_;
  Ranking ranking_;
  bool is_forced_;
  mutable std::atomic<bool> has_background_job_ = false;
  std::vector<Once<std::unique_ptr<Compiled>>> compiled_;
};

}  // namespace anydnn::impl
