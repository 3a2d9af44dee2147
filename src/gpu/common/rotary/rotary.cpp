#include "common/problems/rotary.hpp"

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

class Rotary {
 public:
  using Problem = RotaryProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    return Offer<Plan>{.plan = {},
                       .us = roofline_us(device, 0, static_cast<double>(p.src.span_bytes() + p.dst.span_bytes()))};
  }

  Rotary(const Problem& p, const Plan& /*plan*/, impl::Device& device) : p_(p) {
    const int64_t head_size = p.dst.size(Problem::kChannel);
    Walk walk = without_axis(walk_in_memory_order(p.dst), Problem::kChannel);
    walk.push_back({Problem::kChannel, div_up(head_size, 2), 1});
    const Grid grid = thread_each(length_of(walk), device.info());
    Source source("gpu/common/rotary/rotary.cl");
    source.define("THREADS", grid.threads).pass("count", length_of(walk)).pass("head_size", head_size);
    source.pass("pairs", p.pairs()).pass("pair_step", p.pair_step()).pass("partner_distance", p.partner_distance());
    source.pass("table_length", p.angles.size(0));
    define_index_type(source, p);
    define_tensor(source, "src", p.src);
    define_tensor(source, "dst", p.dst);
    define_tensor(source, "angles", p.angles);
    if (p.positions) define_tensor(source, "positions", p.positions, p.src);
    define_walk(source, walk);
    emit_epilogue(source, p.epilogue, p.dst);
    kernel_ = SizedKernel(device, source, "rotary", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST], args[ANYDNN_ARG_COS],
                      args[ANYDNN_ARG_SIN], p_.positions ? args[ANYDNN_ARG_POSITIONS] : Buffer{}, p_.sine_sign());
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  SizedKernel kernel_;
};

}  // namespace

Implementation rotary() { return describe<Rotary>("rotary"); }

}  // namespace anydnn::impl::gpu
