// One case with its data, on which one implementation after another can be tried.
#pragma once

#include <optional>

#include "check/comparison.hpp"
#include "check/guarded_memory.hpp"

namespace bench {

class Trial {
 public:
  Trial(const Globals& globals, const Case& problem, const Workload& workload, const Attributes& attributes,
        anydnn::stream stream);

  // Does what the mode asks with the descriptor's current implementation. `number` names any dump.
  void run(const anydnn::primitive_desc& chosen, int number, Outcome& outcome);

 private:
  const GuardedMemory& place(int arg, const anydnn::memory::desc& desc, bool& is_new);
  Arguments prepare(const anydnn::primitive_desc& chosen);
  Arguments for_library(const Arguments& arguments) const;
  // The argument whose memory an output has.
  int place_of(int output) const;
  void check(const anydnn::primitive_desc& chosen, int number, Outcome& outcome);
  void check_repeatable(const anydnn::primitive_desc& chosen, const anydnn::primitive& primitive, Outcome& outcome);
  void measure(const anydnn::primitive& primitive, const Arguments& arguments, Outcome& outcome);
  bool agrees(const Peer& peer, Outcome& outcome) const;

  const Globals& globals_;
  const Workload& workload_;
  const Attributes& attributes_;
  anydnn::stream stream_;
  int64_t offset_;
  int64_t workspace_offset_;  // A recurrent network's workspace is bytes that must be aligned as f32.
  Fill fill_;
  std::vector<Input> inputs_;
  std::vector<Input> outputs_;  // dst first
  Tensors tensors_;
  // These are kept from one implementation to the next, for as long as they fit.
  std::map<int, GuardedMemory> memories_;
  std::vector<Arguments> sets_;
  // Candidates share their bounds unless they differ in their algorithm, or in whether tensor cores round more.
  std::map<std::pair<anydnn::algorithm, bool>, std::map<int, Bounds>> bounds_;
};

}  // namespace bench
