// Moves arguments to the device that computes and results back, for `any` engines and reorders between engines.
#pragma once

#include <vector>

#include "common/runtime/binding.hpp"

namespace anydnn::impl {

class Transfers {
 public:
  // Copies the arguments that are not on the queue's device into leased memory there, and points `args` at them.
  Transfers(const Binding& binding, Queue& queue, Args& args);
  // Waits for the queue, and copies the results to where they belong.
  void bring_back() const;

 private:
  struct Move {
    const Binding::Bound* bound;
    Slot slot;
  };
  static std::vector<Move> plan(const Binding& binding, const Device& target, ScratchLedger& ledger);

  Queue& queue_;
  ScratchLedger ledger_;
  std::vector<Move> moves_;
  Queue::Lease lease_;
};

}  // namespace anydnn::impl
