// The end of a kernel that computes sums of products: split-K, the epilogue and the stores. A kernel uses it like this:
//
//   KERNEL(THREADS) name(const Sizes sizes, BUFFER(src), BUFFER(weights) RESULT_PARAMETERS) {
//     const Results results = RESULTS_FROM_PARAMETERS;
//     const u32 slice = ...;  // It is below slices_at_once(&results).
//     float x[VALUES * RESULT_VEC] = ...;  // These are the sums over the slice's steps.
//     finish_sums(&results, x, at, slice, held);
//
// A parallel split is one launch whose slices go to the scratchpad, and a second that adds them. A serial split is a
// launch for each slice. Neither has counters, so neither can hang or depend on what the scratchpad held.
#pragma once

#include "gpu/common/codegen/epilogue.hpp"

namespace anydnn::impl::gpu {

// Returns the splits that are worth a score, as far as the attributes permit: none, and the `useful` counts. `steps` is
// the number of the kernel's steps through K, and no slice is without one. Serial splits are slower, so they are only
// offered where the attributes ask for them or limit the scratchpad.
std::vector<SplitK> splits_to_offer(const Attributes& attr, int64_t steps, const std::vector<int64_t>& useful);

struct SplitPlan {
  SplitPlan() = default;
  // Books the partial sums.
  SplitPlan(const Problem& problem, const SplitK& chosen, const DeviceInfo& device, ScratchLedger& ledger);

  bool is_serial() const { return split.count > 1 && split.kind == split_k_kind::serial; }
  bool is_parallel() const { return split.count > 1 && !is_serial(); }
  int at_once() const { return is_serial() ? 1 : split.count; }
  int launches() const { return split.count / at_once(); }
  // Returns the end of a variant's name: "", ":serial4" or ":parallel4".
  std::string suffix() const;

  SplitK split;
  Slot partials;
  // A join starts early, and can then crowd the groups of a kernel that leaves room beside it. Spreading delays it.
  bool spreads_join = false;
  double us = 0;  // This is the time for moving the partial sums, and the launch that adds them.
};

class ResultWriter {
 public:
  // Adds its code to a source that has the index type and the padding of dst. form.vector_width must divide dst's size
  // along form.axis. The problem must outlive this.
  ResultWriter(const Problem& problem, const SplitPlan& plan, const EpilogueForm& form, Source& source,
               impl::Device& device);

  // Appends RESULT_PARAMETERS to the kernel's own, and makes all launches. Its grid covers plan.at_once() slices.
  void launch(const SizedKernel& kernel, KernelArgs& own, const Args& args, Queue& queue) const;

 private:
  void emit(Source& source, const EpilogueForm& form, const SplitPlan& plan) const;
  void build_join(impl::Device& device, int axis);
  uint32_t& add_args(KernelArgs& values, const Args& args) const;

  const Problem& p_;
  SplitPlan plan_;
  const EpilogueHead* head_;
  std::vector<Operand> outputs_;
  Tensor partial_;  // This describes one slice of one accumulator set.
  std::optional<SizedKernel> join_;
};

}  // namespace anydnn::impl::gpu
