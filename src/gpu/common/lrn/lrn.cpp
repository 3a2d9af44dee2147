#include <numeric>

#include "common/core/implementation.hpp"
#include "common/problems/image_filters.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

class Lrn {
 public:
  using Problem = LrnProblem;
  struct Plan {
    Slot flows;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    ScratchLedger ledger;
    const Slot flows = p.is_backward() ? ledger.book(flows_of(p)) : Slot();
    const double operations = (40 + 8 * p.window_size()) * static_cast<double>(p.dst.elements());
    return Offer<Plan>{
        .plan = {flows},
        .us = (p.is_backward() ? 2 : 1) * roofline_us(device, operations / device.f32_rate, p.argument_bytes()),
        .scratch = ledger,
        .needs_alignment = p.aligned};
  }

  Lrn(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), plan_(plan) {
    if (p.is_backward()) kernels_.push_back(build_launch(device, true));
    kernels_.push_back(build_launch(device, false));
  }

  void run(const Args& args, Queue& queue) const {
    for (const SizedKernel& kernel : kernels_) {
      KernelArgs values(kernel.sizes, args[ANYDNN_ARG_SRC], args[p_.is_backward() ? int{kArgSaved} : ANYDNN_ARG_SRC],
                        p_.is_backward() ? args[plan_.flows] : Buffer{}, args[ANYDNN_ARG_DST], p_.weight, p_.beta,
                        p_.k);
      add_epilogue_args(values, p_.epilogue, args);
      kernel.launch(queue, values);
    }
  }

 private:
  static Tensor flows_of(const Problem& p) { return p.dst.retyped(DataType::f32).laid_out_like(p.dst); }

  static Digit& innermost_channels(Walk& walk) {
    return *std::ranges::find(walk.rbegin(), walk.rend(), 1, &Digit::axis);
  }

  // Returns how many channels a thread takes. They divide both the channels and dst's innermost block of them.
  int run_length() const {
    constexpr int64_t kLongestRun = 8;
    Walk walk = walk_in_memory_order(p_.dst);
    return static_cast<int>(std::gcd(std::gcd(innermost_channels(walk).count, p_.dst.size(1)), kLongestRun));
  }

  SizedKernel build_launch(impl::Device& device, bool stores_flows) const {
    const Tensor flows = flows_of(p_);
    const Tensor& input = p_.is_backward() ? p_.input : p_.src;
    const int run = run_length();
    const int vector_width =
        std::min(run, vector_length({&p_.src, &input, &p_.dst, p_.is_backward() ? &flows : &p_.dst}, 1, p_.aligned));
    Walk walk = walk_in_memory_order(p_.dst);
    innermost_channels(walk) = {1, innermost_channels(walk).count / run, run};
    const Grid grid = thread_each(length_of(walk), device.info());
    Source source("gpu/common/lrn/lrn.cl");
    source.define("THREADS", grid.threads).define("BACKWARD", p_.is_backward()).define("STORES_FLOWS", stores_flows);
    source.define("RUN", run).define("VEC", vector_width).pass("count", length_of(walk));
    for (int d = 1; d < 5; ++d)
      source.define(fmt::format("REACH_{}", d), p_.reach(d)).pass(fmt::format("size_{}", d), p_.dst.size(d));
    define_index_type(source, p_);
    define_tensor(source, "src", p_.src);
    define_tensor(source, "input", input);
    define_tensor(source, "flows", flows);
    define_tensor(source, "dst", p_.dst);
    define_padding(source, p_.dst);
    define_walk(source, walk);
    emit_epilogue(source, p_.epilogue, p_.dst, {.axis = 1, .vector_width = run, .aligned = p_.aligned});
    return {device, source, "lrn", grid};
  }

  const Problem& p_;
  Plan plan_;
  std::vector<SizedKernel> kernels_;
};

}  // namespace

Implementation lrn() { return describe<Lrn>("lrn"); }

}  // namespace anydnn::impl::gpu
