// Sums over each channel, for the normalizations and the gradient of a bias: a kernel that leaves a part for each
// group in the scratchpad, and one that joins the parts.
#pragma once

#include "common/problems/normalization.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/reduce/column_map.hpp"

namespace anydnn::impl::gpu {

// Defines each of the tensors in NORMALIZATION_PARAMETERS that the problem has, but for src and dst, and its flags.
void define_normalization(Source& source, const NormalizationProblem& p);
// Appends the values of NORMALIZATION_PARAMETERS that follow the sizes.
void add_normalization_args(KernelArgs& values, const NormalizationProblem& p, const Args& args, Buffer sums);

// Describes how a kernel on channels.h passes over the images of a batch normalization.
struct ChannelPass {
  // `whole` has the sizes to cover. A thread fetches at least `bytes` at once.
  ChannelPass(const NormalizationProblem& p, const Tensor& whole, int bytes, const DeviceInfo& device);
  Source source(const char* file, const NormalizationProblem& p) const;

  int axis, vector_width, at_once;
  ColumnMap map;
  Walk walk;  // It walks over the vectors of one channel.
};

// This is for with_flat_images. It returns false, and leaves the problem half changed, if a tensor does not allow it.
bool flatten_images(NormalizationProblem& p);
// Returns the same work with all pixels on the last axis, where every tensor allows. That lengthens vectors.
template <class Concrete>
Concrete with_flat_images(const Concrete& given) {
  Concrete flat = given;
  return flatten_images(flat) ? flat : given;
}

// This is the second kernel. Forward it makes the mean and the variance, and backward diff_shift and diff_scale.
class ChannelJoin {
 public:
  // Returns the most parts that the limit on the scratchpad has room for, but at least 1.
  static int64_t most_parts(const NormalizationProblem& p);
  static Slot book(const NormalizationProblem& p, int64_t parts, ScratchLedger& ledger);

  ChannelJoin(const NormalizationProblem& p, int64_t parts, Slot sums, impl::Device& device);
  void run(const Args& args, Queue& queue) const;

 private:
  std::array<int, 3> ids_;  // These are the ids of first, second and variance, or 0 where there is none.
  uint32_t parts_;
  float members_, epsilon_;
  Slot sums_;

  SizedKernel kernel_;
};

// Runs both kernels, for a batch normalization's flat images.
class ChannelSums {
 public:
  struct Plan {
    Plan(const NormalizationProblem& p, const DeviceInfo& device, ScratchLedger& ledger);
    ChannelPass pass;
    Slot sums;
    double us;
  };

  ChannelSums(const BatchNormalizationProblem& p, const Plan& plan, impl::Device& device);
  void run(const Args& args, Queue& queue) const;

 private:
  BatchNormalizationProblem p_;
  Plan plan_;
  SizedKernel kernel_;
  ChannelJoin join_;
};

}  // namespace anydnn::impl::gpu
