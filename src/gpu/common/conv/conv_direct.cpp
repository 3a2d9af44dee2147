// The sums of products that take every shape, layout and type, and need no scratchpad: a thread computes one result.
#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/gemm/summing_kernel.hpp"
#include "gpu/common/implementations.hpp"
#include "gpu/common/matmul/matmul_source.hpp"

namespace anydnn::impl::gpu {
namespace {

struct NoPlan {};

// For sums of `terms` products. Every product has two loads of its own, and a thread waits for them in turn.
Answer<NoPlan> plan_direct(Problem& p, int64_t terms, const DeviceInfo& device) {
  p.settle_layouts();
  constexpr double kShareOfPeak = 0.03;
  constexpr double kUsPerTerm = 0.03;
  const double flops = 2 * static_cast<double>(terms) * static_cast<double>(p.dst.elements());
  const double compute_us = flops / (kShareOfPeak * device.f32_rate) + kUsPerTerm * static_cast<double>(terms);
  return Offer<NoPlan>{{}, roofline_us(device, compute_us, 3 * p.argument_bytes())};
}

// For the kinds of problem that obey the attribute.
Answer<NoPlan> plan_unsplit(Problem& p, int64_t terms, const DeviceInfo& device) {
  if (splits_to_offer(p.attr, terms, {}).front().count > 1) return decline("it lacks the split-K that was asked for");
  return plan_direct(p, terms, device);
}

// For exact_sums.h. The kernel's positions in the factors range over `src` and `weights`.
template <class Product>
void define_exact_sums(Source& source, const Product& p, const Tensor& src, const Tensor& weights) {
  source.define("INTEGER", p.is_integer() ? 1 : 0);
  source.define("STORE_SUM", p.is_integer() && p.dst.type == DataType::s32 && p.epilogue.steps.empty() ? 1 : 0);
  if (p.src_zero_point) define_tensor(source, "src_zero", p.src_zero_point.tensor, src);
  if (p.weights_zero_point) define_tensor(source, "weights_zero", p.weights_zero_point.tensor, weights);
}

Buffer buffer_of(const Operand& operand, const Args& args) { return operand ? args[operand.arg] : Buffer{}; }

template <class Convolution>
class ConvDirect {
 public:
  using Problem = Convolution;
  using Plan = NoPlan;
  static constexpr bool kIsBackward = std::is_same_v<Problem, ConvBackwardDataProblem>;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    return plan_direct(p, (kIsBackward ? p.group_oc() : p.group_ic()) * p.window.taps(), device);
  }

  ConvDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p), grid_(thread_each(p.dst.padded_elements(), device.info())) {
    Source source = conv_source("gpu/common/conv/conv_direct.cl", p);
    source.define("THREADS", grid_.threads).define("BACKWARD", kIsBackward ? 1 : 0);
    define_exact_sums(source, p, p.src, p.weights);
    define_walk(source, walk_in_memory_order(p.dst));
    emit_epilogue(source, p.epilogue, p.dst);
    kernel_ = build(device, source, "conv_direct");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST],
                      buffer_of(p_.src_zero_point, args), buffer_of(p_.weights_zero_point, args),
                      p_.dst.padded_elements());
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_, values);
  }

 private:
  const Problem& p_;
  Grid grid_;
  KernelPtr kernel_;
};

class ConvWeightsDirect {
 public:
  using Problem = ConvBackwardWeightsProblem;
  using Plan = NoPlan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) { return plan_unsplit(p, p.pixels(), device); }

  ConvWeightsDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p),
        grid_(thread_each(p.dst.padded_elements(), device.info())),
        kernel_(p, {}, {}, source(p), "conv_weights_direct", device) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DIFF_DST], p_.dst.padded_elements(), p_.pixels());
    kernel_.launch(grid_, values, args, queue);
  }

 private:
  Source source(const Problem& p) const {
    Source source = weights_gradient_source("gpu/common/conv/conv_weights_direct.cl", p);
    define_walk(source, walk_in_memory_order(p.dst));
    return source.define("THREADS", grid_.threads);
  }

  const Problem& p_;
  Grid grid_;
  SummingKernel kernel_;
};

class MatmulDirect {
 public:
  using Problem = MatmulProblem;
  using Plan = NoPlan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    return plan_unsplit(p, p.depth() * p.products(), device);
  }

  MatmulDirect(const Problem& p, const Plan& /*plan*/, impl::Device& device)
      : p_(p),
        grid_(thread_each(p.dst.padded_elements(), device.info())),
        kernel_(p, {}, {}, source(p), "matmul_direct", device) {}

  void run(const Args& args, Queue& queue) const {
    const Factors factors(p_, args);
    KernelArgs values(factors.src[0], factors.src[1], factors.weights[0], factors.weights[1],
                      buffer_of(p_.src_zero_point, args), buffer_of(p_.weights_zero_point, args),
                      p_.dst.padded_elements());
    kernel_.launch(grid_, values, args, queue);
  }

 private:
  Source source(const Problem& p) const {
    Source source = matmul_source("gpu/common/matmul/matmul_direct.cl", p);
    define_exact_sums(source, p, with_batch_of(p.dst, p.src), with_batch_of(p.dst, p.weights));
    define_walk(source, walk_in_memory_order(p.dst), "result_at");
    return source.define("THREADS", grid_.threads);
  }

  const Problem& p_;
  Grid grid_;
  SummingKernel kernel_;
};

}  // namespace

Implementation conv_direct() { return describe<ConvDirect<ConvProblem>>("conv_direct"); }
Implementation conv_backward_direct() { return describe<ConvDirect<ConvBackwardDataProblem>>("conv_backward_direct"); }
Implementation conv_weights_direct() { return describe<ConvWeightsDirect>("conv_weights_direct"); }
Implementation matmul_direct() { return describe<MatmulDirect>("matmul_direct"); }

}  // namespace anydnn::impl::gpu
