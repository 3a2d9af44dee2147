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
        .scratch = ledger};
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

  SizedKernel build_launch(impl::Device& device, bool stores_flows) const {
    const Grid grid = thread_each(p_.dst.padded_elements(), device.info());
    Source source("gpu/common/lrn/lrn.cl");
    source.define("THREADS", grid.threads).define("BACKWARD", p_.is_backward()).define("STORES_FLOWS", stores_flows);
    source.pass("count", p_.dst.padded_elements());
    for (int d = 1; d < 5; ++d)
      source.define(fmt::format("REACH_{}", d), p_.reach(d)).pass(fmt::format("size_{}", d), p_.dst.size(d));
    define_index_type(source, p_);
    define_tensor(source, "src", p_.src);
    define_tensor(source, "input", p_.is_backward() ? p_.input : p_.src);
    define_tensor(source, "flows", flows_of(p_));
    define_tensor(source, "dst", p_.dst);
    define_padding(source, p_.dst);
    define_walk(source, walk_in_memory_order(p_.dst));
    emit_epilogue(source, p_.epilogue, p_.dst);
    return {device, source, "lrn", grid};
  }

  const Problem& p_;
  Plan plan_;
  std::vector<SizedKernel> kernels_;
};

}  // namespace

Implementation lrn() { return describe<Lrn>("lrn"); }

}  // namespace anydnn::impl::gpu
