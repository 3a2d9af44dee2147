// Gives a kernel the layouts that it needs, through copies in the scratchpad.
#pragma once

#include "common/core/nested.hpp"

namespace anydnn::impl::cuda {

// Tells whether the tensor is plain, with this axis innermost.
bool has_inside(const Tensor& tensor, int axis);
// Lays out the same sizes in this order, where each line of the innermost axis starts at a multiple of `bytes`.
Tensor in_aligned_lines(const Tensor& tensor, const Order& order, int64_t bytes = kVectorBytes);

// Staging holds the steps around a kernel. Each is a nested primitive, and its result then stands for one of the
// kernel's arguments.
class Staging {
 public:
  struct Replacement {
    int id;
    Slot slot;
  };

  // Copies argument `id` into `layout`, which `tensor` then becomes. Axes of size 1 broadcast.
  void copy_in(int id, Tensor& tensor, const Tensor& layout, bool aligned, const PlanContext& context);
  // Makes `layout` the problem's dst, and copies from there at the end. A sum post-op still reads the user's.
  void copy_out(Problem& problem, const Tensor& layout, const PlanContext& context);
  // Adds any other step before the kernel. It writes the slots of `replacements`, to which its plan routes its outputs.
  void prepare(NestedOffer step, const std::vector<Replacement>& replacements);

  bool replaces(int id) const { return std::ranges::count(replacements_, id, &Replacement::id) > 0; }
  // Tells whether the last step before the kernel makes this argument.
  bool ends_with(int id) const { return !replacements_.empty() && replacements_.back().id == id; }

  int steps() const { return static_cast<int>(before_.size()) + (after_ ? 1 : 0); }

  ScratchLedger ledger;
  double us = 0;

  class Copier {
   public:
    Copier(const Staging& staging, Device& device);
    // Copies in, calls kernel(args), and copies out.
    template <class Kernel>
    void around(const Args& given, impl::Queue& queue, Kernel kernel) const {
      if (replacements_.empty()) return kernel(given);
      kernel(copy_in(given, queue));
      if (after_) after_->run(given, queue);
    }

   private:
    Args copy_in(const Args& given, impl::Queue& queue) const;

    std::vector<NestedPrimitive> before_;
    std::optional<NestedPrimitive> after_;
    std::vector<Replacement> replacements_;
  };

 private:
  NestedPlan account_for(NestedOffer step);

  std::vector<NestedPlan> before_;
  std::optional<NestedPlan> after_;
  std::vector<Replacement> replacements_;  // A later one for the same argument wins.
};

}  // namespace anydnn::impl::cuda
