// The primitive descriptors of the matrix products.
#include <cmath>
#include <utility>

#include "common/api/runtime_dims.hpp"
#include "common/descriptors/quantized_factors.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

bool same_size(const Axis& a, const Axis& b) { return a.size == b.size && a.runtime_size == b.runtime_size; }

// `weights` may be a single column if it `broadcasts`.
void check_shapes(const Tensor& src, const Tensor& weights, const char* name, const Tensor& dst,
                  bool broadcasts = false) {
  const int n = dst.rank() - 1;
  require(n > 0, "dst {} has 1 dimension; it must have at least 2", dst);
  require(src.rank() == dst.rank(), "src {} must have the rank of dst {}", src, dst);
  require(weights.rank() == dst.rank(), "{} {} must have the rank of dst {}", name, weights, dst);
  require(same_size(src.axes[n], weights.axes[n - 1]), "src {} and {} {} do not agree in K", src, name, weights);
  require(same_size(src.axes[n - 1], dst.axes[n - 1]), "src {} and dst {} do not agree in M", src, dst);
  require(same_size(weights.axes[n], dst.axes[n]) || (broadcasts && weights.size(n) == 1),
          "{} {} and dst {} do not agree in N", name, weights, dst);
  for (int d = 0; d < n - 1; ++d) {
    for (const auto& [factor, called] : {std::pair(&src, "src"), std::pair(&weights, name)}) {
      require(factor->size(d) == 1 || same_size(factor->axes[d], dst.axes[d]),
              "{} {} does not broadcast to dst {} in dimension {}", called, *factor, dst, d);
    }
  }
}

void require_batch_from(const Tensor& dst, std::initializer_list<const Tensor*> factors) {
  for (int d = 0; d < dst.rank() - 2; ++d) {
    require(std::any_of(factors.begin(), factors.end(), [&](const Tensor* t) { return t->size(d) == dst.size(d); }),
            "dst {} is larger than both src {} and weights {} in dimension {}", dst, *factors.begin()[0],
            *factors.begin()[1], d);
  }
}

void require_plain(const Tensor& result, const char* name, const Problem& p) {
  if (result.is_plain()) return;
  fail(anydnn_unimplemented, "{} is {}, but {} stores no blocked layout", name, result, to_string(p.kind));
}

MatmulProblem start(primitive::kind kind, const memory::desc& src, const memory::desc& weights, const memory::desc& dst,
                    const primitive_attr& attr) {
  auto p = start_problem<MatmulProblem>(kind, prop_kind::undef, algorithm::undef, attr);
  p.src = given_tensor(src, "src", true);
  p.weights = given_tensor(weights, "weights", true);
  p.dst = given_tensor(dst, "dst", true);
  if (kind == primitive::kind::matmul) return p;
  refuse_runtime_dims(p.src, "src");
  refuse_runtime_dims(p.weights, "weights");
  refuse_runtime_dims(p.dst, "dst");
  require_plain(p.dst, "dst", p);
  return p;
}

void quantize_factors(MatmulProblem& p) {
  const Factor src{ANYDNN_ARG_SRC, p.src, p.column_axis(), p.epilogue};
  const Factor weights{ANYDNN_ARG_WEIGHTS, p.weights, p.row_axis(), p.epilogue};
  DataType type = common_factor_type(p.attr, p.src.type, p.weights.type);
  // Under 8-bit integers, those of 4 bits become bytes.
  const bool widens_integers = is_int8(p.src.type) && is_integer(p.weights.type) && is_narrow(p.weights.type);
  if (type == DataType::undef) require_factors(p, widens_integers ? DataType::s8 : p.weights.type);
  if (type != p.src.type && (src.is_scaled_before(p.attr) || weights.is_scaled_before(p.attr)))
    type = p.src.type == DataType::f64 || p.weights.type == DataType::f64 ? DataType::f64 : DataType::f32;
  p.src_zero_point = src.quantize(p, type);
  p.weights_zero_point = weights.quantize(p, widens_integers && type == DataType::undef ? DataType::s8 : type);
}

MatmulProblem make_matmul(const Description& given) {
  MatmulProblem p = start(primitive::kind::matmul, given[ANYDNN_ARG_SRC], given[ANYDNN_ARG_WEIGHTS],
                          given[ANYDNN_ARG_DST], given.attr);
  const Tensor& bias = given[ANYDNN_ARG_BIAS].tensor();
  check_shapes(p.src, p.weights, "weights", p.dst);
  require_batch_from(p.dst, {&p.src, &p.weights});
  p.require_quantization_among(kProductQuantization);
  for (Tensor* tensor : {&p.src, &p.weights, &p.dst}) {
    if (tensor->any && tensor->has_runtime_dims()) *tensor = tensor->laid_out(row_major_order(tensor->rank()));
  }
  quantize_factors(p);
  if (bias) p.epilogue.combine(algorithm::binary_add, broadcast_operand(ANYDNN_ARG_BIAS, bias, p.dst, "bias"));
  p.append_attributes();
  expand_groups_first(p, ANYDNN_ARG_DST, p.dst);
  return p;
}

void append_activation(Epilogue& epilogue, const activation& act) {
  if (act.alg == algorithm::undef) return;
  epilogue.steps.push_back(
      {.alg = forward_eltwise(act.alg, act.alpha, act.beta), .alpha = act.alpha, .beta = act.beta});
}

Dual::Branch make_branch(const MatmulProblem& p, const dual_branch& given, int index) {
  const std::string name = index == 0 ? "first" : "second";
  require(!std::isnan(given.alpha) && !std::isnan(given.beta), "{} has alpha {} and beta {}; neither may be NaN", name,
          given.alpha, given.beta);
  Dual::Branch branch{{}, given.dst.tensor()};
  if (given.alpha != 1) append_activation(branch.epilogue, {algorithm::eltwise_linear, given.alpha, -0.F});
  if (given.bias) {
    const Operand bias = broadcast_operand(ANYDNN_ARG_BIAS_0 + index, given.bias.tensor(), p.dst, name + ".bias");
    if (given.beta != 0)
      branch.epilogue.steps.push_back({.kind = Step::Kind::sum, .alpha = given.beta, .operand = bias});
  }
  append_activation(branch.epilogue, given.act);
  require(!branch.dst || branch.dst.sizes() == p.dst.sizes(), "{}.dst {} must have the sizes of dst {}", name,
          branch.dst, p.dst);
  require_plain(branch.dst, (name + ".dst").c_str(), p);
  return branch;
}

MatmulProblem make_dual(MatmulProblem p, const dual_branch& first, const dual_branch& second, const activation& gate) {
  const Tensor& weights = given_tensor(second.weights, "second.weights", true);
  check_shapes(p.src, p.weights, "first.weights", p.dst);
  check_shapes(p.src, weights, "second.weights", p.dst, true);
  require_batch_from(p.dst, {&p.src, &p.weights, &weights});
  constexpr int kSecondScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS_1;
  constexpr int kSecondZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_WEIGHTS_1;
  p.require_quantization_among(
      {kWeightsScales, kWeightsZeroPoints, kSecondScales, kSecondZeroPoints, kDstScales, kDstZeroPoints});
  Dual& dual = p.dual.emplace(Dual{weights, {make_branch(p, first, 0), make_branch(p, second, 1)}, {}});
  for (const int b : {0, 1}) {
    Tensor& own = b == 0 ? p.weights : dual.weights;
    if (common_factor_type(p.attr, p.src.type, own.type) != p.src.type || is_narrow(p.src.type))
      require_real_factors("src", p.src.type, b == 0 ? "first.weights" : "second.weights", own.type);
    Epilogue scaling;
    Factor{ANYDNN_ARG_WEIGHTS_0 + b, own, p.row_axis(), scaling}.quantize(p, p.src.type);
    std::vector<Step>& steps = dual.branches[b].epilogue.steps;
    steps.insert(steps.begin(), scaling.steps.begin(), scaling.steps.end());
  }
  append_activation(dual.gate, gate);
  p.append_attributes();
  expand_groups_first(p, ANYDNN_ARG_DST, p.dst);
  return p;
}

// Transposes the tensor if the operation says so, and tells whether it conjugates.
bool apply(complex_op op, const char* name, int id, Tensor& tensor, Problem& p) {
  using enum complex_op;
  require(op >= none && op <= conjugate_transpose, "{} is not one of complex_op", name);
  if ((op == transpose || op == conjugate_transpose) && tensor.rank() > 1) {
    const int axis = tensor.rank() - 2;
    tensor = swap_axes(tensor, axis);
    for (const int plane : {id, id | ANYDNN_ARG_IMAGINARY}) p.aliases[plane] = {plane, axis};
  }
  return op == conjugate || op == conjugate_transpose;
}

Complex::Scalar make_scalar(const complex_scalar& given, const char* name, int arg) {
  if (given.at_execution) return {.arg = arg};
  require(!std::isnan(given.real) && !std::isnan(given.imaginary), "{} is NaN", name);
  return {given.real, given.imaginary};
}

MatmulProblem make_complex(MatmulProblem p, const Tensor& addend, const complex_options& options) {
  require_real_factors("src", p.src.type, "weights", p.weights.type);
  Complex c;
  c.conjugates_src = apply(options.src_op, "src_op", ANYDNN_ARG_SRC, p.src, p);
  c.conjugates_weights = apply(options.weights_op, "weights_op", ANYDNN_ARG_WEIGHTS, p.weights, p);
  check_shapes(p.src, p.weights, "weights", p.dst);
  require_batch_from(p.dst, {&p.src, &p.weights});
  p.require_quantization_among({});
  p.require_no_post_ops();
  if (is_integer(p.dst.type) || is_narrow(p.dst.type) || is_narrow(addend.type))
    fail(anydnn_unimplemented, "dst is {} and addend {}; they must have floating-point types of 16 bits or more",
         p.dst.type, addend.type);
  c.alpha = make_scalar(options.alpha, "alpha", ANYDNN_ARG_ALPHA);
  c.beta = make_scalar(options.beta, "beta", ANYDNN_ARG_BETA);
  const Operand operand = addend ? broadcast_operand(ANYDNN_ARG_SRC_2, addend, p.dst, "addend") : Operand();
  if (c.beta != Complex::Scalar()) {
    require(static_cast<bool>(operand), "addend is the empty descriptor, but beta is not the constant 0");
    c.addend = operand;
  }
  c.rounds_toward_zero = options.round_toward_zero && is_half(p.dst.type);
  p.complex = c;
  return p;
}

}  // namespace
}  // namespace impl

matmul::primitive_desc::primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& weights,
                                       const memory::desc& bias, const memory::desc& dst, const primitive_attr& attr,
                                       bool allow_empty)
    : anydnn::primitive_desc(impl::choose_for_any_size(
          owner, allow_empty,
          {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_BIAS, bias}, {ANYDNN_ARG_DST, dst}}, attr,
          impl::make_matmul)) {}

dual_matmul::primitive_desc::primitive_desc(const engine& owner, const memory::desc& src, const dual_branch& first,
                                            const dual_branch& second, const memory::desc& dst, const activation& gate,
                                            const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::make_dual(impl::start(kind::dual_matmul, src, first.weights, dst, attr), first, second, gate);
      })) {}

complex_matmul::primitive_desc::primitive_desc(const engine& owner, const memory::desc& src,
                                               const memory::desc& weights, const memory::desc& addend,
                                               const memory::desc& dst, const complex_options& options,
                                               const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::make_complex(impl::start(kind::complex_matmul, src, weights, dst, attr), addend.tensor(), options);
      })) {}

}  // namespace anydnn
