#include "gpu/common/gemm/zero_points.hpp"

#include <bit>

#include "common/problems/conv_backward.hpp"
#include "common/problems/matmul.hpp"
#include "common/problems/reduction.hpp"
#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// The epilogue reads what was prepared as these arguments, which an integer product does not otherwise have.
constexpr int kArgWeightsSums = ANYDNN_ARG_WEIGHTS_1;
constexpr int kArgSrcSums = ANYDNN_ARG_SRC_1;

// These are the arguments of border_class in zero_points.h, and the number of classes.
struct Borders {
  explicit Borders(const WindowAxis& a)
      : first(std::min(div_up(std::max<int64_t>(a.pad, 0), a.stride), a.out)),
        end(std::clamp(div_up(std::max<int64_t>(a.in + a.pad - a.extent() + 1, 0), a.stride), first, a.out)),
        classes(first + 1 + a.out - end) {}
  int64_t first, end, classes;
};

// Returns an expression for an element of a tensor that broadcasts to dst, without converting it to a float.
std::string element_of(EpilogueEmitter& e, const std::string& name, const Tensor& tensor, const Tensor& dst) {
  e.add_buffer(tensor.type, name);
  define_tensor(e.source(), name, tensor, dst);
  return fmt::format("(s64)e->{0}[{0}_offset(moved(at, {1}, i))]", name, dst.rank() - 1);
}

void subtract(EpilogueEmitter& e, const std::string& correction) {
  e.source().generate("#include \"gpu/common/gemm/zero_points.h\"\n");
  e.for_each(fmt::format("x[i] = corrected_sum(x[i], {})", correction));
}

// A convolution's corrections are a table of s64, with the channels for each class of pixels.
void emit_conv(EpilogueEmitter& e, const Problem& problem) {
  const auto& p = static_cast<const ConvProblem&>(problem);
  Source& source = e.source();
  e.add_buffer(DataType::s32, "corrections");
  e.write("  GLOBAL const s64* corrections = (GLOBAL const s64*)e->corrections + at.d[1];\n");
  int64_t stride = p.dst.size(1);
  for (int i = 2; i >= 0; --i) {
    const Borders borders(p.window[i]);
    if (borders.classes == 1) continue;
    const std::string first = source.size(borders.first);
    const std::string end = source.size(borders.end);
    e.write(
        fmt::format("  corrections += border_class(at.d[{}], {}, {}) * {};\n", 2 + i, first, end, source.size(stride)));
    stride *= borders.classes;
  }
  subtract(e, "corrections[i]");
}

void add_conv_args(KernelArgs& values, const Problem& /*problem*/, const Args& args) {
  values.add(args[kArgWeightsSums]);
}

int64_t classes_of(const Window& w) { return Borders(w[0]).classes * Borders(w[1]).classes * Borders(w[2]).classes; }

std::unique_ptr<Executable> build_corrections(const Problem& problem, impl::Device& device) {
  const auto& p = static_cast<const ConvProblem&>(problem);
  const auto taps = static_cast<int>(p.window.taps());
  const int most_lanes = usual_threads(device.info()) / taps;
  const auto lanes = static_cast<int>(std::min<uint64_t>(most_lanes, std::bit_ceil<uint64_t>(p.group_ic())));
  Source source("gpu/common/gemm/zero_point_corrections.cl");
  source.pass("ic", p.group_ic()).pass_divisor("oc", p.group_oc()).pass("filters", p.dst.size(1));
  define_index_type(source, p);
  define_window(source, p.window);
  define_tensor(source, "weights", p.weights);
  source.define("LANES", lanes).define("THREADS", lanes * taps).pass("classes", classes_of(p.window));
  define_tensor(source, "src_zero", p.src_zero_point.tensor, p.src);
  for (int i = 0; i < 3; ++i) {
    const Borders borders(p.window[i]);
    const auto named = [&](const char* name) { return fmt::format("{}_{}", name, "DHW"[i]); };
    source.pass(named("first"), borders.first)
        .pass(named("end"), borders.end)
        .pass_divisor(named("classes"), borders.classes);
  }
  const SizedKernel kernel(device, source, "zero_point_corrections", {p.dst.size(1), lanes * taps});
  return make_executable([kernel, zero_points = p.src_zero_point.arg](const Args& args, Queue& queue) {
    kernel.launch(queue, KernelArgs(kernel.sizes, args[ANYDNN_ARG_WEIGHTS], args[zero_points], args[ANYDNN_ARG_DST]));
  });
}

ZeroPointPlan plan_conv(const ConvProblem& p, const PlanContext& context, ScratchLedger& ledger) {
  static constexpr EpilogueHead kHead{.emit = emit_conv, .add_args = add_conv_args};
  const Slot table = ledger.book<int64_t>(classes_of(p.window) * p.dst.size(1));
  const NestedOffer step{.plan = NestedPlan{p.clone(), build_corrections}.route(ANYDNN_ARG_DST, table),
                         .us = roofline_us(context, 0, 2 * static_cast<double>(p.weights.elements()))};
  return {{{step, kArgWeightsSums, table}}, &kHead};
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
  subtract(e, correction);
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

// The plain sum must fit an s32.
std::optional<Decline> check_terms(int64_t terms) {
  constexpr int64_t kMostTerms = kMaxInt32 / (255 * 255);
  if (terms <= kMostTerms) return std::nullopt;
  return decline("a sum has {} terms; with zero points the limit is {}", terms, kMostTerms);
}

}  // namespace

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
    return check_terms(p->size_k());
  }
  const auto* p = dynamic_cast<const ConvProblem*>(&problem);
  if (p == nullptr) return decline("it takes no zero points in a backward pass or a deconvolution");
  if (p->weights_zero_point) return decline("the weights have a zero point; it takes only those of src");
  if (p->window.taps() > usual_threads(device))
    return decline("the filter has {} taps; with zero points the limit is {}", p->window.taps(), usual_threads(device));
  return check_terms(p->group_ic() * p->window.taps());
}

ZeroPointPlan plan_zero_points(const Problem& problem, const PlanContext& context, ScratchLedger& ledger) {
  if (const auto* p = dynamic_cast<const MatmulProblem*>(&problem)) return plan_matmul(*p, context, ledger);
  return plan_conv(static_cast<const ConvProblem&>(problem), context, ledger);
}

}  // namespace anydnn::impl::gpu
