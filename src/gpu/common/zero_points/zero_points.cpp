#include "gpu/common/zero_points/zero_points.hpp"

#include "common/problems/matmul.hpp"
#include "common/problems/reduction.hpp"
#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/zero_points/conv_zero_points.hpp"

namespace anydnn::impl::gpu {
namespace {

// Returns an expression for an element of a tensor that broadcasts to dst, without converting it to a float.
std::string element_of(EpilogueEmitter& e, const std::string& name, const Tensor& tensor, const Tensor& dst) {
  e.add_buffer(tensor.type, name);
  define_tensor(e.source(), name, tensor, dst);
  return fmt::format("(s64)e->{0}[{0}_offset(moved(at, {1}, i))]", name, dst.rank() - 1);
}

// Returns the layout of a factor's sums along K. It depends on the sizes alone, since the kernel may read a copy.
Tensor sums_along(const Tensor& factor, int k_axis) {
  Dims sizes = factor.sizes();
  sizes[k_axis] = 1;
  return Tensor::row_major(sizes, DataType::s32);
}

// With the zero points y of src and z of the weights, the correction is y * sum(weights) + z * (sum(src) - y * K).
void emit_matmul(EpilogueEmitter& e, const Problem& problem) {
  const auto& p = static_cast<const MatmulProblem&>(problem);
  const std::string y = p.src_zero_point ? element_of(e, "src_zero", p.src_zero_point.tensor, p.dst) : "(s64)0";
  std::string correction = "0";
  if (p.src_zero_point)
    correction = y + " * " + element_of(e, "weights_sums", sums_along(p.weights, p.row_axis()), p.dst);
  if (p.weights_zero_point) {
    const std::string z = element_of(e, "weights_zero", p.weights_zero_point.tensor, p.dst);
    const std::string sums = element_of(e, "src_sums", sums_along(p.src, p.column_axis()), p.dst);
    correction += fmt::format(" + {} * ({} - {} * sizes.size_k)", z, sums, y);
  }
  emit_correction(e, correction);
}

void add_matmul_args(KernelArgs& values, const Problem& problem, const Args& args) {
  const auto& p = static_cast<const MatmulProblem&>(problem);
  if (p.src_zero_point) values.add(args[p.src_zero_point.arg]), values.add(args[kArgWeightsSums]);
  if (p.weights_zero_point) values.add(args[p.weights_zero_point.arg]), values.add(args[kArgSrcSums]);
}

ZeroPointPlan plan_matmul(const MatmulProblem& p, const PlanContext& context, ScratchLedger& ledger) {
  static constexpr EpilogueHead kHead{.emit = emit_matmul, .add_args = add_matmul_args};
  ZeroPointPlan plan{{}, &kHead};
  // A reduction adds in f32, which is exact for the K that check_zero_points admits.
  const auto add_sums = [&](int factor_id, const Tensor& factor, int k_axis, int id) {
    ReductionProblem sums;
    sums.kind = primitive::kind::reduction;
    sums.aligned = p.aligned;
    sums.src = factor;
    sums.dst = sums_along(factor, k_axis);
    NestedOffer step = best_nested(sums, context).value();
    const Slot slot = ledger.book(sums.dst);
    step.plan.route(ANYDNN_ARG_SRC, factor_id).route(ANYDNN_ARG_DST, slot);
    plan.preparations.push_back({step, id, slot});
  };
  if (p.src_zero_point) add_sums(ANYDNN_ARG_WEIGHTS, p.weights, p.row_axis(), kArgWeightsSums);
  if (p.weights_zero_point) add_sums(ANYDNN_ARG_SRC, p.src, p.column_axis(), kArgSrcSums);
  return plan;
}

template <class Product>
bool has_zero_points_as(const Problem& problem) {
  const auto* p = dynamic_cast<const Product*>(&problem);
  return p != nullptr && (p->src_zero_point || p->weights_zero_point);
}

}  // namespace

std::optional<Decline> check_corrected_terms(int64_t terms) {
  constexpr int64_t kMostTerms = kMaxInt32 / (255 * 255);
  if (terms <= kMostTerms) return std::nullopt;
  return decline("a sum has {} terms; with zero points the limit is {}", terms, kMostTerms);
}

void emit_correction(EpilogueEmitter& e, const std::string& correction) {
  e.source().generate("#include \"gpu/common/zero_points/zero_points.h\"\n");
  e.for_each(fmt::format("x[i] = corrected_sum(x[i], {})", correction));
}

bool has_zero_points(const Problem& problem) {
  return has_zero_points_as<ConvProblem>(problem) || has_zero_points_as<ConvBackwardDataProblem>(problem) ||
         has_zero_points_as<MatmulProblem>(problem);
}

std::optional<Decline> check_zero_points(const Problem& problem, const DeviceInfo& device) {
  if (!has_zero_points(problem)) return std::nullopt;
  if (const auto* p = dynamic_cast<const MatmulProblem*>(&problem)) {
    if ((p->src_zero_point && p->src_zero_point.tensor.size(p->column_axis()) > 1) ||
        (p->weights_zero_point && p->weights_zero_point.tensor.size(p->row_axis()) > 1))
      return decline("its zero points vary along K");
    return check_corrected_terms(p->size_k());
  }
  return check_conv_zero_points(problem, device);
}

ZeroPointPlan plan_zero_points(const Problem& problem, const PlanContext& context, ScratchLedger& ledger) {
  if (const auto* p = dynamic_cast<const MatmulProblem*>(&problem)) return plan_matmul(*p, context, ledger);
  return plan_conv_zero_points(problem, context, ledger);
}

}  // namespace anydnn::impl::gpu
