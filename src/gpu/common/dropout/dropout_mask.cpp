#include "common/core/implementation.hpp"
#include "common/problems/dropout.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {
namespace {

class DropoutMask {
 public:
  using Problem = DropoutMaskProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    constexpr double kOperationsPerElement = 50;
    return Offer<Plan>{
        .plan = {},
        .us = roofline_us(device, kOperationsPerElement * p.argument_bytes() / device.f32_rate, p.argument_bytes())};
  }

  DropoutMask(const Problem& p, const Plan& /*plan*/, impl::Device& device) : has_offset_(p.options.has_offset) {
    const Grid grid = thread_each(div_up(p.dst.elements(), 4), device.info());
    Source source("gpu/common/dropout/dropout_mask.cl");
    source.define("THREADS", grid.threads).define("SEED_T", p.options.seed_type).define("HAS_OFFSET", has_offset_);
    source.pass("count", p.dst.elements());
    define_index_type(source, p);
    kernel_ = SizedKernel(device, source, "dropout_mask", grid);
  }

  void run(const Args& args, Queue& queue) const {
    kernel_.launch(
        queue, KernelArgs(kernel_.sizes, args[ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY], args[ANYDNN_ARG_ATTR_DROPOUT_SEED],
                          has_offset_ ? args[ANYDNN_ARG_ATTR_DROPOUT_OFFSET] : Buffer{}, args[ANYDNN_ARG_DST],
                          args[kArgKeptFactor], args[kArgDropped]));
  }

 private:
  bool has_offset_;
  SizedKernel kernel_;
};

}  // namespace

Implementation dropout_mask() { return describe<DropoutMask>("dropout_mask").also_taking({DataType::s64}); }

}  // namespace anydnn::impl::gpu
