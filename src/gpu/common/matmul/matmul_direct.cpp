// Matrix products of any shape, with a thread for each result.
#include "gpu/common/gemm/direct.hpp"
#include "gpu/common/matmul/matmul_source.hpp"

namespace anydnn::impl::gpu {
namespace {

class MatmulDirect {
 public:
  using Problem = MatmulProblem;
  using Plan = NoPlan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    return plan_unsplit(p, p.size_k() * p.products(), device);
  }

  MatmulDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p),
        kernel_(p, {}, {.head = &paired_epilogue()}, source(p, device.info()), "matmul_direct",
                thread_each(p.dst.padded_elements(), device.info()), device) {}

  void run(const Args& args, Queue& queue) const {
    const Factors factors(p_, args);
    KernelArgs values(kernel_.sizes(), factors.src[0], factors.src[1], factors.weights[0], factors.weights[1],
                      buffer_of(p_.src_zero_point, args), buffer_of(p_.weights_zero_point, args));
    kernel_.launch(values, args, queue);
  }

 private:
  static Source source(const Problem& p, const DeviceInfo& device) {
    Source source = matmul_source("gpu/common/matmul/matmul_direct.cl", p);
    define_exact_sums(source, p, p.size_k() * (p.complex ? 2 : 1), with_batch_of(p.dst, p.src),
                      with_batch_of(p.dst, p.weights));
    define_walk(source, walk_in_memory_order(p.dst), "result_at");
    return source.define("THREADS", usual_threads(device)).pass("count", p.dst.padded_elements());
  }

  const Problem& p_;
  SummingKernel kernel_;
};

}  // namespace

Implementation matmul_direct() { return describe<MatmulDirect>("matmul_direct"); }

}  // namespace anydnn::impl::gpu
