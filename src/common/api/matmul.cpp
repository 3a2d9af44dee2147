// The primitive descriptors of the matrix products.
#include <cmath>
#include <utility>

#include "common/api/runtime_dims.hpp"
#include "common/dispatch/input_conversions.hpp"
#include "common/problems/matmul.hpp"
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
  require_real_factors("src", p.src.type, "weights", p.weights.type);
  require_plain(p.dst, "dst", p);
  return p;
}

struct Factor {
  int id;
  Tensor& tensor;
  Operand& zero_point;
  int k_axis;
};

// Scales apply to complete sums, unless they vary along K.
bool is_scaled_before(const Problem& p, const Factor& f) {
  const auto found = p.attr.quantization.find(ANYDNN_ARG_ATTR_SCALES | f.id);
  return found != p.attr.quantization.end() && (found->second.mask >> f.k_axis & 1) != 0 &&
         f.tensor.size(f.k_axis) != 1;
}

// Returns the type to which src and weights are converted first, or undef if kernels take them as they are.
DataType common_type(const MatmulProblem& p, bool has_scales_in_sums) {
  const DataType src = p.src.type;
  const DataType weights = p.weights.type;
  if (is_real(src) && is_int8(weights)) {
    if (p.attr.fpmath_on_integers) return src;
    fail(anydnn_unimplemented, "src is {} and weights are {}; converting them needs set_fpmath_mode's apply_to_int",
         src, weights);
  }
  if (src == DataType::f32 && is_half(weights)) return src;
  require_factors(p, weights);
  return !has_scales_in_sums ? DataType::undef : src == DataType::f64 ? src : DataType::f32;
}

void quantize_factors(MatmulProblem& p) {
  const std::array factors{Factor{ANYDNN_ARG_SRC, p.src, p.src_zero_point, p.column_axis()},
                           Factor{ANYDNN_ARG_WEIGHTS, p.weights, p.weights_zero_point, p.row_axis()}};
  const DataType type = common_type(p, is_scaled_before(p, factors[0]) || is_scaled_before(p, factors[1]));
  for (const Factor& f : factors) {
    f.zero_point = quantization_operand(p.attr, ANYDNN_ARG_ATTR_ZERO_POINTS | f.id, f.tensor);
    Epilogue before;
    if (type != DataType::undef) before.combine(algorithm::binary_sub, std::exchange(f.zero_point, {}));
    (is_scaled_before(p, f) ? before : p.epilogue)
        .combine(algorithm::binary_mul, quantization_operand(p.attr, ANYDNN_ARG_ATTR_SCALES | f.id, f.tensor));
    if (type != DataType::undef && (type != f.tensor.type || !before.steps.empty()))
      p.convert_first(f.id, f.tensor, type, before);
    expand_groups_first(p, f.id, f.tensor);
  }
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
  require_real_factors("src", p.src.type, "second.weights", weights.type);
  p.require_quantization_among({kDstScales, kDstZeroPoints});
  p.dual = Dual{weights, {make_branch(p, first, 0), make_branch(p, second, 1)}, {}};
  append_activation(p.dual->gate, gate);
  p.append_attributes();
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
  Complex c;
  c.conjugates_src = apply(options.src_op, "src_op", ANYDNN_ARG_SRC, p.src, p);
  c.conjugates_weights = apply(options.weights_op, "weights_op", ANYDNN_ARG_WEIGHTS, p.weights, p);
  check_shapes(p.src, p.weights, "weights", p.dst);
  require_batch_from(p.dst, {&p.src, &p.weights});
  p.require_quantization_among({});
  p.require_no_post_ops();
  if (is_integer(p.dst.type)) fail(anydnn_unimplemented, "dst is {}; it must have a floating-point type", p.dst.type);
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
