// The means to write a primitive as a list of others, each of which leads from some places to another.
#pragma once

#include "common/core/nested.hpp"

namespace anydnn::impl {

// A Place is a tensor in one of the parent's arguments, or in the scratchpad.
struct Place {
  Tensor tensor;
  decltype(NestedPlan::Route::source) source;
  int64_t offset_bytes = 0;
  int64_t advance_bytes = 0;  // In a loop, it moves this far in each round.

  explicit operator bool() const { return static_cast<bool>(tensor); }

  // These give views of a tensor without blocks. Those of an empty place are empty.
  Place slice(int axis, int64_t first, int64_t count) const;
  // These two drop the first axis. In a loop, the second goes through it, from its last index if it is `reversed`.
  Place at(int64_t index) const;
  Place each(bool reversed) const;
  // Makes one axis of this one and the next, whose strides must allow that.
  Place joined(int axis) const;
  Place split(int axis, int64_t group) const;
  Place with_leading_axis() const;
  Place transposed() const;
};

// These are the steps of an epilogue, with the places of its operands.
struct Finish {
  Epilogue epilogue = {};
  std::map<int, Place> operands = {};

  // These leave the result alone if their place is empty.
  static Finish adding(const Place& addend);
  // Where the condition is 0, the result is `otherwise`.
  static Finish only_where(const Place& condition, const Place& otherwise);
  // Adds the result to what its own place holds.
  static Finish accumulating(const Place& result, bool accumulates = true);
};

class Recipe {
 public:
  Recipe(const Problem& parent, const PlanContext& context) : parent_(parent), context_(context) {}

  Place scratch(const Tensor& tensor) { return {tensor, sequence_.ledger.book(tensor)}; }
  // Results that later steps go on with keep at least the digits of f32.
  DataType wide_type() const { return parent_.dst.type == DataType::f64 ? DataType::f64 : DataType::f32; }
  const DeviceInfo& device() const { return context_; }

  // The steps that `add_steps` adds form a loop.
  template <class AddSteps>
  void repeat(int64_t rounds, AddSteps add_steps) {
    sequence_.repeat(rounds);
    if (rounds > 0) add_steps();
    sequence_.repeat(1);
  }

  // The places are by the step's ids. Its other arguments are the parent's.
  void add(Problem& step, const std::map<int, Place>& places);
  // Adds a kernel of the parent's own. Its factory gets the parent's problem.
  void add_kernel(KernelFactory factory, double us, const std::map<int, Place>& places);
  void copy(const Place& from, const Place& to, const Finish& finish = {});
  void clear(const Place& place);
  // Sums along the axes on which `to` has size 1.
  void reduce(const Place& from, const Place& to, const Finish& finish = {});
  void multiply(const Place& a, const Place& b, const Place& to, const Finish& finish = {});
  // Returns `b`, or a copy of it in the layout that its product prefers, if that pays over so many uses.
  Place packed(const Place& a, const Place& b, const Place& to, int64_t uses);

  Answer<KernelFactory> finish() const;

 private:
  void add(Problem& step, const Place& from, const Place& to, const Finish& finish, std::map<int, Place> more = {});

  const Problem& parent_;
  const PlanContext& context_;
  NestedSequence sequence_;
  std::string obstacle_;
};

}  // namespace anydnn::impl
