// Asks every implementation about a problem, and orders those that take it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/core/implementation.hpp"

namespace anydnn::impl {

// A Target is what planning needs of a device. It can be made up: no device has to be present.
struct Target {
  const DeviceInfo* info;
  const std::vector<Implementation>* implementations;
};

struct Candidate {
  std::string family;  // An example is "cuda:wgmma".
  std::string name;    // An example is "cuda:wgmma:128x128:pingpong2".
  size_t target = 0;
  std::shared_ptr<const Problem> problem;  // All of its layouts are decided.
  double us = 0;
  double transfer_us = 0;  // This is the part of `us` that is charged for moving the arguments.
  int64_t scratch_bytes = 0;
  bool needs_alignment = false;
  bool is_optimal = false;
  bool is_reference = false;
  KernelFactory factory;  // It is empty if there is nothing to compute.
};

struct Refusal {
  std::string name;
  std::string reason;
};

struct Ranking {
  std::vector<Candidate> candidates;
  std::vector<Refusal> refusals;
};

// The arguments live on the first target, and candidates on the others are charged for moving them.
// Names that contain `preferred`, if that is not empty, come first; then the lowest score; references last.
Ranking rank(const Problem& problem, std::span<const Target> targets, const std::string& preferred = {});

// Returns a line for each candidate and each refusal.
std::vector<std::string> explain(const Ranking& ranking);

}  // namespace anydnn::impl
