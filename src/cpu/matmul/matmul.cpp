// Plain, dual and complex matrix products, and the inner product. To the GEMM each matrix of src is a batch of pixels.
#include "common/problems/matmul.hpp"

#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/zero_points.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/runtime/elements.hpp"

namespace anydnn::impl::cpu {

ANYDNN_DECLARE_IMPL(ref_matmul)

namespace {

// Returns the last two axes of a tensor, as the axes `first` and `second` of one with `rank` axes.
Tensor matrix_of(const Tensor& tensor, int rank, int first, int second) {
  if (!tensor) return {};
  Tensor matrix = tensor;
  matrix.axes.assign(rank, Axis{1, 1, 0});
  matrix.axes[first] = tensor.axes.end()[-2];
  matrix.axes[second] = tensor.axes.back();
  for (Block& block : matrix.blocks) block.axis = block.axis == tensor.rank() - 1 ? second : first;
  return matrix;
}

// Describes the product of one matrix of src and one of `weights`.
ConvProblem as_convolution(const MatmulProblem& p, const Tensor& weights) {
  ConvProblem conv;
  conv.src = matrix_of(p.src, 5, 0, 1);
  conv.weights = matrix_of(weights, 6, 2, 1);
  if (conv.group_oc() < p.columns()) conv.weights.axes[1] = {p.columns(), p.columns(), 0};
  conv.src_zero_point = {p.src_zero_point.arg, matrix_of(p.src_zero_point.tensor, 5, 0, 1)};
  conv.weights_zero_point = {p.weights_zero_point.arg, matrix_of(p.weights_zero_point.tensor, 5, 0, 1)};
  return conv;
}

// Transposes the whole product. The weights are then the operand that is read in place, along K.
MatmulProblem transposed(MatmulProblem p) {
  std::swap(p.src, p.weights);
  std::vector<Tensor*> tensors{&p.src, &p.weights, &p.dst};
  for (Operand* operand : p.operands()) tensors.push_back(&operand->tensor);
  for (Tensor* tensor : tensors) *tensor = swap_axes(*tensor, tensor->rank() - 2);
  return p;
}

void pack_if_any(const MatmulProblem& p, Tensor& weights, Isa isa) {
  // Backward by weights, this factor is the forward pass's src.
  if (!weights.any || p.prop == prop_kind::backward_weights || weights.size(p.column_axis()) < p.columns()) return;
  std::vector<Block> blocks = Panels::packed_layout(as_convolution(p, weights), isa).blocks;
  for (Block& block : blocks) block.axis = block.axis == 1 ? p.column_axis() : p.row_axis();
  weights = weights.laid_out(p.order_along_k(), blocks);
}

std::optional<Decline> decline_factors(const MatmulProblem& p) {
  if (p.size_k() == 0) return decline("K is 0");
  const Tensor& second = p.dual ? p.dual->weights : p.weights;
  for (const Tensor* factor : {&p.src, &p.weights, &second}) {
    if (std::ranges::none_of(factor->blocks, [&](const Block& block) { return block.axis < p.row_axis(); })) continue;
    return decline("{} has blocks along its batch", *factor);
  }
  if (second.size(p.column_axis()) < p.columns() && !second.is_plain()) {
    return decline("{} broadcasts, but is blocked", second);
  }
  return {};
}

// The problem must be folded, so that a zero point for each token of a batch varies only along the rows.
std::optional<Decline> decline_zero_points(const MatmulProblem& p) {
  const Operand& src = p.src_zero_point;
  const Operand& weights = p.weights_zero_point;
  if (src && !src.varies_only_along(p.column_axis()) && !src.varies_only_along(p.row_axis()))
    return decline("{} is {}; it may vary only along the rows, or only along K", argument_name(src.arg), src.tensor);
  if (weights && !weights.varies_only_along(p.column_axis()))
    return decline("{} is {}; it may vary only along the columns", argument_name(weights.arg), weights.tensor);
  return {};
}

class Matmul {
 public:
  using Problem = MatmulProblem;
  struct Plan {
    Gemm::Plan first;
    std::optional<Gemm::Plan> second;  // Only a dual product has a second.
    bool is_transposed = false;
  };

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (auto declined = decline_factors(given)) return *declined;
    const Isa isa = isa_of(device);
    pack_if_any(given, given.weights, isa);
    if (given.dual) pack_if_any(given, given.dual->weights, isa);
    given.settle_layouts();

    const Problem p = given.folded();
    if (auto declined = decline_zero_points(p)) return *declined;
    const ConvProblem conv = as_convolution(p, p.weights);
    if (auto declined = ExactnessGuard::check(conv, Gemm::largest_sum(conv))) return *declined;
    const Offer<Plan> straight = offer(p, false, device);
    if (p.sums() > 1 || p.is_integer() || !p.weights.is_plain() || p.weights.stride(p.row_axis()) != 1) return straight;
    const Offer<Plan> other = offer(transposed(p), true, device);
    const double turning_us =
        estimate_us(device, Workers(device, device.compute_units), 1. * p.dst.elements() / device.compute_units);
    return other.us + turning_us < straight.us ? other : straight;
  }

  Matmul(const Problem& given, const Plan& plan, Device& device)
      : p_(plan.is_transposed ? transposed(given.folded()) : given.folded()),
        is_transposed_(plan.is_transposed),
        kernels_(kernels_for(device)),
        axes_{row_major_order(p_.column_axis()), {p_.column_axis()}},
        src_matrices_(matrices_of(p_, p_.src)),
        first_(p_, p_.weights, plan.first, device),
        guard_(first_.conv, Gemm::largest_sum(first_.conv), given, ref_matmul(), device),
        epilogue_(p_.sums() == 1 ? first_.gemm.make_epilogue(p_, axes_) : TileEpilogue(p_, axes_, kernels_)) {
    if (p_.dual) {
      second_.emplace(p_, p_.dual->weights, plan.second.value_or(plan.first), device);
      for (int b = 0; b < 2; ++b)
        add_part(p_.dual->branches[b].epilogue, p_.dual->branches[b].dst, ANYDNN_ARG_BRANCH_0 + b);
      add_part(p_.dual->gate, {}, 0);
    }
    if (!p_.complex) return;
    add_part(p_.epilogue, p_.dst, ANYDNN_ARG_DST | ANYDNN_ARG_IMAGINARY);
    if (p_.complex->addend) addend_ = MatrixView(p_.complex->addend.tensor, p_.dst.sizes(), axes_);
  }

  void run(const Args& args, Queue& queue) const {
    if (guard_.took_over(args, queue)) return;
    first_.gemm.for_each_task([&](const Gemm::Task& task) {
      if (p_.dual) return run_dual(args, task);
      if (p_.complex) return run_complex(args, task);
      const Args own = is_transposed_ ? factors(args, task, ANYDNN_ARG_WEIGHTS, first_, ANYDNN_ARG_SRC)
                                      : factors(args, task, ANYDNN_ARG_SRC, first_, ANYDNN_ARG_WEIGHTS);
      first_.gemm.finish(own, task, epilogue_);
    });
    epilogue_.clear_padding(args);
  }

 private:
  static Offer<Plan> offer(const Problem& p, bool is_transposed, const DeviceInfo& device) {
    const Gemm::Repeats repeats{p.batches(), p.products(), p.sums() > 1 ? p.sums() : 0};
    ScratchLedger ledger;
    Plan plan{Gemm::Plan(as_convolution(p, p.weights), repeats, device, ledger), {}, is_transposed};
    if (p.dual) plan.second.emplace(as_convolution(p, p.dual->weights), repeats, device, ledger, &plan.first.blocking);
    return {plan, plan.first.blocking.us, ledger, name_of(isa_of(device))};
  }

  static IndexMap matrices_of(const Problem& p, const Tensor& tensor) {
    return {tensor, p.dst.sizes(), row_major_order(p.row_axis())};
  }

  // A Side is the product with one tensor of weights.
  struct Side {
    Side(const Problem& p, const Tensor& weights, const Gemm::Plan& plan, const Device& device)
        : conv(as_convolution(p, weights)), matrices(matrices_of(p, weights)), gemm(conv, plan, device) {}
    ConvProblem conv;
    IndexMap matrices;
    Gemm gemm;
  };

  void add_part(const Epilogue& epilogue, const Tensor& dst, int arg) {
    parts_.emplace_back(epilogue, p_.dst.sizes(), dst, arg, axes_, kernels_);
  }

  // Returns the arguments, with the task's matrices of these two as src and weights.
  Args factors(const Args& args, const Gemm::Task& task, int src, const Side& side, int weights) const {
    Args own = args;
    own.set(ANYDNN_ARG_SRC, args[src] + src_matrices_.offset(task.batch) * size_of(p_.src.type));
    own.set(ANYDNN_ARG_WEIGHTS, args[weights] + side.matrices.offset(task.batch) * size_of(p_.weights.type));
    return own;
  }

  void run_dual(const Args& args, const Gemm::Task& task) const {
    const int64_t row = task.batch * p_.rows() + task.row;
    const std::array sums{first_.gemm.kept(args, task, 0), first_.gemm.kept(args, task, 1)};
    for (int b = 0; b < 2; ++b) {
      const Side& side = b == 1 && second_ ? *second_ : first_;
      side.gemm.sum(factors(args, task, ANYDNN_ARG_SRC, side, ANYDNN_ARG_WEIGHTS + b), task, sums[b], false);
      parts_[b].finish(args, sums[b], row, task.column);
    }
    parts_[2].finish(args, sums[0], row, task.column);
    kernels_.combine(algorithm::binary_mul, sums[0], sums[1]);
    epilogue_.finish(args, sums[0], row, task.column);
  }

  void run_complex(const Args& args, const Gemm::Task& task) const {
    constexpr int kI = ANYDNN_ARG_IMAGINARY;
    const Complex& c = *p_.complex;
    const Floats real = first_.gemm.kept(args, task, 0);
    const Floats imaginary = first_.gemm.kept(args, task, 1);
    const auto sum = [&](int a, int b, const Floats& to, bool adds) {
      first_.gemm.sum(factors(args, task, ANYDNN_ARG_SRC | a, first_, ANYDNN_ARG_WEIGHTS | b), task, to, adds);
    };
    const auto negate_if = [&](bool condition, const Floats& values) {
      if (condition) kernels_.apply({.alg = algorithm::eltwise_linear, .alpha = -1}, values, {}, {});
    };
    sum(kI, kI, real, false);
    negate_if(c.conjugates_src == c.conjugates_weights, real);
    sum(0, 0, real, true);
    sum(0, kI, imaginary, false);
    negate_if(c.conjugates_src != c.conjugates_weights, imaginary);
    sum(kI, 0, imaginary, true);
    negate_if(c.conjugates_src, imaginary);

    const int64_t row = task.batch * p_.rows() + task.row;
    for (int64_t r = 0; r < task.rows; ++r) {
      for (int64_t i = 0; i < task.columns; i += kPiece) {
        const int64_t count = std::min(kPiece, task.columns - i);
        scale_and_add(args, c, {real.row(r) + i, imaginary.row(r) + i}, row + r, task.column + i, count);
      }
    }
    epilogue_.finish(args, real, row, task.column);
    parts_[0].finish(args, imaginary, row, task.column);
  }

  // Computes x = alpha * x + beta * addend, for a piece of a row in both planes.
  void scale_and_add(const Args& args, const Complex& c, std::array<float*, 2> x, int64_t row, int64_t column,
                     int64_t count) const {
    alignas(64) float results[2][kPiece];
    alignas(64) float addend[2][kPiece];
    const auto piece = [&](float* values) { return Floats{values, 0, 1, count}; };
    const auto add = [&](const Complex::Scalar& factor, std::array<float*, 2> y) {
      for (int plane = 0; plane < 2; ++plane) {
        for (const auto& [by, from] : {std::pair(factor.real, y[plane]),
                                       std::pair(plane == 0 ? -factor.imaginary : factor.imaginary, y[1 - plane])}) {
          kernels_.apply({.kind = Step::Kind::sum, .alpha = by}, piece(results[plane]), piece(from), {});
        }
      }
    };
    const auto value_of = [&](const Complex::Scalar& scalar) -> Complex::Scalar {
      if (scalar.arg == 0) return scalar;
      return {args[scalar.arg].as<float>()[0], args[scalar.arg].as<float>()[1]};
    };
    for (float* plane : results) std::fill_n(plane, round_up(count, kMostLanes), 0.F);
    add(value_of(c.alpha), x);
    if (const Complex::Scalar beta = value_of(c.beta); beta != Complex::Scalar()) {
      addend_.load(kernels_, args[c.addend.arg], row, column, piece(addend[0]));
      addend_.load(kernels_, args[c.addend.arg | ANYDNN_ARG_IMAGINARY], row, column, piece(addend[1]));
      add(beta, {addend[0], addend[1]});
    }
    for (int plane = 0; plane < 2; ++plane) {
      std::copy_n(results[plane], count, x[plane]);
      for (int64_t i = 0; i < count && c.rounds_toward_zero; ++i) x[plane][i] = toward_zero(p_.dst.type, x[plane][i]);
    }
  }

  static constexpr int64_t kPiece = 512;
  const Problem p_;
  const bool is_transposed_;
  const Kernels& kernels_;
  const MatrixAxes axes_;
  const IndexMap src_matrices_;
  const Side first_;
  std::optional<Side> second_;
  const ExactnessGuard guard_;
  const TileEpilogue epilogue_;
  std::vector<TileEpilogue> parts_;  // These finish both branches and the gate, or the imaginary plane.
  MatrixView addend_;
};

}  // namespace

Implementation matmul() { return describe<Matmul>("gemm"); }

}  // namespace anydnn::impl::cpu
