// Gives a kernel the layouts that it needs, through copies in the scratchpad.
#pragma once

#include "common/core/implementation.hpp"

namespace anydnn::impl::cuda {

// Plain, with neighbours along this axis next to each other in memory.
bool has_inside(const Tensor& tensor, int axis);
// The same sizes in this order, where each line of the innermost axis starts at a multiple of `bytes`.
Tensor in_aligned_lines(const Tensor& tensor, const Order& order, int64_t bytes = kVectorBytes);

class Staging {
 public:
  using Run = std::function<void(const Args&, Queue&)>;
  using Build = std::function<Run(Device&)>;
  struct Replacement {
    int id;
    Slot slot;
  };

  // Copies argument `id` into `layout`, which `tensor` then becomes. Axes of size 1 broadcast.
  void copy_in(int id, Tensor& tensor, const Tensor& layout, bool aligned, const DeviceInfo& device);
  // Makes `layout` the problem's dst, and copies from there at the end. A sum post-op still reads the user's.
  void copy_out(Problem& problem, const Tensor& layout, const DeviceInfo& device);
  // Any other step before the kernel. It writes slots of the ledger, which then stand for those arguments.
  void prepare(Build build, std::vector<Replacement> replacements, double step_us);

  ScratchLedger ledger;
  double us = 0;

  class Copier {
   public:
    Copier(const Staging& staging, Device& device);
    // Copies in, calls kernel(args), and copies out.
    template <class Kernel>
    void around(const Args& given, Queue& queue, Kernel kernel) const {
      if (before_.empty() && !after_.run) return kernel(given);
      kernel(copy_in(given, queue));
      if (after_.run) after_.run(given, queue);
    }

   private:
    struct Built {
      Run run;
      std::vector<Replacement> replacements;
    };
    Args copy_in(Args args, Queue& queue) const;

    std::vector<Built> before_;
    Built after_;
  };

 private:
  struct Step {
    Build build;
    std::vector<Replacement> replacements;
  };
  Step plan_copy(int id, const Tensor& from, const Tensor& to, bool inward, bool aligned, const DeviceInfo& device);

  std::vector<Step> before_;
  Step after_;
};

}  // namespace anydnn::impl::cuda
