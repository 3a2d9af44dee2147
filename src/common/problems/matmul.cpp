#include "common/problems/matmul.hpp"

namespace anydnn::impl {
namespace {

// Counts the batch among the rows of a tensor that has those of `whole`, or that broadcasts over them all.
bool fold(Tensor& tensor, const Dims& whole) {
  if (!tensor) return true;
  const int row_axis = tensor.rank() - 2;
  int64_t rows = 1;
  bool is_whole = true;
  for (int d = 0; d <= row_axis; ++d) {
    rows *= tensor.size(d);
    is_whole = is_whole && tensor.size(d) == whole[d];
  }
  const std::optional<int64_t> stride = joint_stride(tensor, row_major_order(row_axis + 1));
  if (!tensor.is_plain() || !stride || (rows > 1 && !is_whole)) return false;
  std::fill_n(tensor.axes.begin(), row_axis, Axis{1, 1, 0, true});
  if (rows > 1) tensor.axes[row_axis] = {rows, rows, *stride};
  return true;
}

}  // namespace

MatmulProblem MatmulProblem::folded() const {
  const auto is_shared = [&](const Tensor& t) {
    return std::all_of(t.axes.begin(), t.axes.end() - 2, [](const Axis& axis) { return axis.size == 1; });
  };
  if (batches() == 1 || !is_shared(weights) || (dual && !is_shared(dual->weights))) return *this;
  MatmulProblem p = *this;
  std::vector<Tensor*> tensors{&p.src, &p.dst, &p.src_zero_point.tensor};
  for (Operand* operand : p.operands()) tensors.push_back(&operand->tensor);
  if (p.dual) tensors.insert(tensors.end(), {&p.dual->branches[0].dst, &p.dual->branches[1].dst});
  p.aliases.clear();
  return std::all_of(tensors.begin(), tensors.end(), [&](Tensor* t) { return fold(*t, dst.sizes()); }) ? p : *this;
}

Order MatmulProblem::order_along_k() const {
  Order order = row_major_order(dst.rank());
  std::swap(order[row_axis()], order[column_axis()]);
  return order;
}

StoredWeights MatmulProblem::stored_weights(int matrix) const {
  const bool is_second = matrix == 1 && dual;
  StoredWeights stored{is_second ? ANYDNN_ARG_WEIGHTS_1 : ANYDNN_ARG_WEIGHTS, is_second ? dual->weights : weights};
  const auto conversion = std::ranges::find(conversions, stored.arg, &InputConversion::id);
  if (conversion == conversions.end()) return stored;
  stored.tensor = conversion->from;
  for (const Step& step : conversion->epilogue.steps)
    (step.alg == algorithm::binary_sub ? stored.zero_points : stored.scales) = step.operand;
  return stored;
}

MatmulProblem MatmulProblem::as_stored() const {
  MatmulProblem p = folded();
  p.weights = stored_weights(0).tensor;
  if (p.dual) p.dual->weights = stored_weights(1).tensor;
  return p;
}

int MatmulProblem::other_converted_argument() const {
  const std::array both{stored_weights(0), stored_weights(1)};
  for (const InputConversion& conversion : conversions) {
    const auto has_it = [id = conversion.id](const StoredWeights& w) {
      return id == w.arg || id == w.zero_points.arg || id == w.scales.arg;
    };
    if (std::ranges::none_of(both, has_it)) return conversion.id;
  }
  return 0;
}

void MatmulProblem::settle_layouts() {
  std::vector<Tensor*> tensors{&src, &weights, &dst};
  if (dual) tensors.insert(tensors.end(), {&dual->weights, &dual->branches[0].dst, &dual->branches[1].dst});
  for (Tensor* tensor : tensors) {
    if (tensor->any) *tensor = tensor->laid_out(row_major_order(dst.rank()));
  }
  for (InputConversion& conversion : conversions) conversion.from.any = false;  // It has default strides already.
  Problem::settle_layouts();
}

std::vector<Operand*> MatmulProblem::operands() {
  std::vector<Operand*> result = epilogue.operands();
  if (complex && complex->addend) result.push_back(&complex->addend);
  for (int b = 0; b < 2 && dual; ++b) {
    for (Operand* operand : dual->branches[b].epilogue.operands()) result.push_back(operand);
  }
  return result;
}

std::vector<Operand> MatmulProblem::outputs() const {
  std::vector<Operand> result{{ANYDNN_ARG_DST, dst}};
  if (complex) result.push_back({ANYDNN_ARG_DST | ANYDNN_ARG_IMAGINARY, dst});
  for (int b = 0; b < 2 && dual; ++b) {
    if (const Tensor& branch = dual->branches[b].dst) result.push_back({ANYDNN_ARG_BRANCH_0 + b, branch});
  }
  return result;
}

std::string MatmulProblem::details() const {
  if (dual)
    return fmt::format("({}|{})*({})", to_string(dual->branches[0].epilogue), to_string(dual->gate),
                       to_string(dual->branches[1].epilogue));
  if (!complex) return {};
  return fmt::format("{}*{}", complex->conjugates_src ? "conj(src)" : "src",
                     complex->conjugates_weights ? "conj(weights)" : "weights");
}

std::vector<Argument> MatmulProblem::main_arguments() const {
  std::vector<Argument> result = ProductOf::main_arguments();
  append_diff_bias(result);
  if (dual) {
    result.push_back({.id = ANYDNN_ARG_WEIGHTS_1, .tensor = dual->weights});
    for (int b = 0; b < 2; ++b) {
      if (dual->branches[b].dst) result.push_back(output(ANYDNN_ARG_BRANCH_0 + b, dual->branches[b].dst));
    }
  }
  if (!complex) return result;
  if (const Operand& c = complex->addend)
    result.push_back({.id = c.arg, .tensor = c.tensor, .may_be_dst = true, .streamed = c.is_streamed(dst)});
  for (Argument plane : std::vector(result)) {
    plane.id |= ANYDNN_ARG_IMAGINARY;
    result.push_back(plane);
  }
  for (const int arg : {complex->alpha.arg, complex->beta.arg}) {
    if (arg != 0)
      result.push_back({.id = arg, .tensor = Tensor::row_major({2}, DataType::f32), .flat = true, .streamed = false});
  }
  return result;
}

}  // namespace anydnn::impl
