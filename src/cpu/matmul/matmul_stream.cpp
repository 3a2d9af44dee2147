// Plain and dual products of few rows, which read the weights as the user stores them, compressed or not. A task takes
// all rows, some columns and a slice of K, which it goes through in chunks. For each it converts src and the scales.
#include <bit>
#include <numeric>

#include "common/problems/matmul.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/long_sums.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kMostRows = 128;

MatrixAxes axes_of(const MatmulProblem& p) { return {row_major_order(p.column_axis()), {p.column_axis()}}; }

// Returns how many rows of the weights share the values of an operand.
int64_t group_of(const MatmulProblem& p, const Operand& values) {
  return values && values.tensor.size(p.row_axis()) > 1 ? values.groups[0] : round_up(p.size_k(), kMostLanes);
}
// Returns how many share both their scale and their zero point.
int64_t group_of(const MatmulProblem& p, const StoredWeights& w) {
  const int64_t scales = group_of(p, w.scales);
  const int64_t zero_points = group_of(p, w.zero_points);
  return std::max(scales, zero_points) >= p.size_k() ? std::min(scales, zero_points) : std::gcd(scales, zero_points);
}

bool lies_along_k(const MatmulProblem& p, const Tensor& weights) { return weights.stride(p.row_axis()) == 1; }

std::optional<Decline> decline_weights(const MatmulProblem& p, const StoredWeights& w) {
  const Tensor& t = w.tensor;
  if (!t.is_plain() || t.size(p.column_axis()) < p.columns() || (!lies_along_k(p, t) && t.stride(p.column_axis()) != 1))
    return decline("{} has neither whole rows nor whole columns in one piece", t);
  if (bits_of(t.type) > 8 && (w.scales || w.zero_points)) return decline("{} has scales along K, or zero points", t);
  if (t.stride(lies_along_k(p, t) ? p.column_axis() : p.row_axis()) * bits_of(t.type) % 8 != 0)
    return decline("{} has lines that start in the middle of a byte", t);
  if (group_of(p, w) % kMostLanes != 0)
    return decline("its groups of {} are no multiple of {}", group_of(p, w), kMostLanes);
  return {};
}

class MatmulStream {
 public:
  using Problem = MatmulProblem;
  struct Plan {
    int64_t columns, chunk, slices;
    Workers workers;
    Workers::Share x = {}, tables = {}, sums = {}, totals = {};
    Slot sliced_sums = {};  // If there are several slices, each task keeps its sums here.
    int64_t pitch() const { return spread(columns); }
  };

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (given.is_integer() || given.complex || given.size_k() == 0)
      return decline("it takes no integer, complex or empty products");
    if (const int other = given.other_converted_argument()) return decline("{} needs converting", argument_name(other));
    for (Tensor* weights : {&given.weights, given.dual ? &given.dual->weights : &given.weights}) {
      if (!weights->any) continue;
      // A few columns would leave most lanes of a packed panel empty.
      const bool has_few_columns = 2 * given.columns() <= lanes_of(isa_of(device));
      if (!(is_half(weights->type) || has_few_columns) || given.prop == prop_kind::backward_weights)
        return decline("gemm reads {} faster, once it is packed", *weights);
      *weights = weights->laid_out(given.order_along_k());
    }
    given.settle_layouts();
    const Problem p = given.folded();
    if (p.batches() > 1 || p.rows() > kMostRows) return decline("it takes one matrix of up to {} rows", kMostRows);
    int64_t group = p.size_k();
    for (int matrix = 0; matrix < p.sums(); ++matrix) {
      if (auto declined = decline_weights(p, p.stored_weights(matrix))) return *declined;
      group = std::min(group, group_of(p, p.stored_weights(matrix)));
    }

    // Along K, the chunk of src should stay in the first-level cache. Along the columns, the sums should.
    constexpr int64_t kCachedFloats = 8192;
    const Tensor weights = p.stored_weights(0).tensor;
    const bool along_k = lies_along_k(p, weights);
    const int64_t at_once = std::min(p.rows(), StreamedProduct::kMostRows);
    const int64_t widest = along_k ? 128 : kCachedFloats / 2 / at_once;
    const int64_t longest = along_k ? std::min(kCachedFloats / at_once, kSumBlock * lanes_of(isa_of(device))) : 128;
    const int64_t chunk = round_up(div_up(p.size_k(), div_up(p.size_k(), longest)), 2 * kMostLanes);
    // Whole rows of the weights stream better than parts of them, so the threads share K before the columns. One
    // thread joins the slices, which must cost little beside its share of the product.
    const int64_t fewest_blocks = div_up(p.columns(), widest);
    const int64_t most_slices = std::min(p.size_k() / chunk, p.size_k() / (16 * device.compute_units));
    const int64_t slices =
        along_k ? 1 : std::max<int64_t>(std::min(device.compute_units / fewest_blocks, most_slices), 1);
    const int64_t blocks = round_up(fewest_blocks, device.compute_units / slices);
    const int64_t columns = round_up(div_up(p.columns(), blocks), (along_k ? 1 : 4) * kMostLanes);
    const int64_t tasks = div_up(p.columns(), columns) * slices;
    Plan plan{columns, chunk, slices, Workers(device, tasks)};
    ScratchLedger ledger;
    plan.x = plan.workers.book(ledger, p.rows() * spread(plan.chunk));
    plan.tables = plan.workers.book(ledger, 2 * (plan.chunk / group + 2) * plan.pitch());
    const int64_t task_floats = p.sums() * p.rows() * plan.pitch();
    plan.sums = plan.workers.book(ledger, slices == 1 ? task_floats : 0);
    plan.sliced_sums = ledger.book<float>(slices == 1 ? 0 : tasks * task_floats);
    plan.totals = plan.workers.book(ledger, LongSums::room(p.size_k(), p.rows() * plan.pitch()));

    // These are the cycles for a vector of weights: to convert it once for each block of rows, and to multiply it.
    const double converting =
        (bits_of(weights.type) > 8 ? 0.75 : 1.5) * (along_k || weights.type == DataType::f32 ? 1 : 2);
    const double per_vector =
        converting * div_up(p.rows(), at_once) + 0.6 * std::bit_ceil<uint64_t>(at_once) * div_up(p.rows(), at_once);
    const double cycles =
        (per_vector * p.size_k() / slices / lanes_of(isa_of(device)) + 10. * p.rows()) * columns * p.sums();
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, cycles),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  MatmulStream(const Problem& given, const Plan& plan, Device& device)
      : p_(given.folded()),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p_.src, axes_of(p_)),
        epilogue_(p_, axes_of(p_), kernels_) {
    for (int matrix = 0; matrix < p_.sums(); ++matrix) {
      const StoredWeights w = p_.stored_weights(matrix);
      matrices_.push_back({w, group_of(p_, w), table_of(w.zero_points), table_of(w.scales)});
    }
    if (!p_.dual) return;
    for (int b = 0; b < 2; ++b)
      parts_.emplace_back(p_.dual->branches[b].epilogue, p_.dst.sizes(), p_.dual->branches[b].dst,
                          ANYDNN_ARG_BRANCH_0 + b, axes_of(p_), kernels_);
    parts_.emplace_back(p_.dual->gate, p_.dst.sizes(), Tensor(), 0, axes_of(p_), kernels_);
  }

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t column = task / plan_.slices * plan_.columns;
      const Floats sums = sums_of(args, task, worker);
      for (int matrix = 0; matrix < p_.sums(); ++matrix)
        multiply(args, worker, matrices_[matrix], column, task % plan_.slices, part_of(sums, matrix));
      if (plan_.slices == 1) finish(args, sums, column);
    });
    for (int64_t block = 0; plan_.slices > 1 && block * plan_.columns < p_.columns(); ++block) {
      const Floats sums = sums_of(args, block * plan_.slices, 0);
      for (int64_t slice = 1; slice < plan_.slices; ++slice)
        kernels_.combine(algorithm::binary_add, sums, sums_of(args, block * plan_.slices + slice, 0));
      finish(args, sums, block * plan_.columns);
    }
    epilogue_.clear_padding(args);
  }

 private:
  struct Table {
    Operand operand;
    MatrixView view;
  };
  struct Matrix {
    StoredWeights stored;
    int64_t group;
    Table zero_points, scales;
  };

  // Returns a task's sums. Those of a second matrix lie below those of the first.
  Floats sums_of(const Args& args, int64_t task, int worker) const {
    const int64_t rows = p_.sums() * p_.rows();
    float* const data = plan_.slices == 1 ? plan_.sums.of(args, worker)
                                          : args[plan_.sliced_sums].as<float>() + task * rows * plan_.pitch();
    return {data, plan_.pitch(), rows, std::min(plan_.columns, p_.columns() - task / plan_.slices * plan_.columns)};
  }
  Floats part_of(const Floats& sums, int matrix) const {
    return {sums.row(matrix * p_.rows()), sums.stride, p_.rows(), sums.columns};
  }

  void finish(const Args& args, const Floats& sums, int64_t column) const {
    const Floats first = part_of(sums, 0);
    if (p_.dual) {
      parts_[0].finish(args, first, 0, column);
      parts_[1].finish(args, part_of(sums, 1), 0, column);
      parts_[2].finish(args, first, 0, column);
      kernels_.combine(algorithm::binary_mul, first, part_of(sums, 1));
    }
    epilogue_.finish(args, first, 0, column);
  }

  Table table_of(const Operand& operand) const {
    if (!operand) return {};
    Dims sizes = operand.unexpanded().sizes();
    sizes.back() = p_.columns() / operand.groups[1];
    return {operand, MatrixView(operand.unexpanded(), sizes, axes_of(p_))};
  }

  // Fills `to` with the values for the groups from `first` on, or with `otherwise` if there are none.
  void load_table(const Args& args, const Table& table, float otherwise, int64_t group, int64_t first, int64_t column,
                  const Floats& to) const {
    if (!table.operand) return std::fill(to.data, to.row(to.rows), otherwise);
    const int64_t own_group = group_of(p_, table.operand);
    const int64_t width = table.operand.groups[1];
    if (own_group == group && width == 1) return table.view.load(kernels_, args[table.operand.arg], first, column, to);
    for (int64_t r = 0; r < to.rows; ++r) {
      float* row = to.row(r);
      const int64_t count = (column + to.columns - 1) / width - column / width + 1;
      table.view.load(kernels_, args[table.operand.arg], (first + r) * group / own_group, column / width,
                      {row, 0, 1, count});
      for (int64_t c = to.columns - 1; c > 0 && width > 1; --c) row[c] = row[(column + c) / width - column / width];
    }
  }

  void multiply(const Args& args, int worker, const Matrix& m, int64_t column, int64_t slice,
                const Floats& sums) const {
    const Tensor& weights = m.stored.tensor;
    const int64_t k_stride = weights.stride(p_.row_axis());
    const int64_t column_stride = weights.stride(p_.column_axis());
    std::fill(sums.data, sums.row(sums.rows), 0.F);
    LongSums long_sums(kernels_, sums, plan_.totals.if_booked(args, worker));
    const int64_t chunks = div_up(p_.size_k(), plan_.chunk);
    for (int64_t chunk = slice * chunks / plan_.slices; chunk < (slice + 1) * chunks / plan_.slices; ++chunk) {
      const int64_t k = chunk * plan_.chunk;
      const Floats x{plan_.x.of(args, worker), spread(plan_.chunk), p_.rows(), std::min(plan_.chunk, p_.size_k() - k)};
      src_.load(kernels_, args[ANYDNN_ARG_SRC], 0, k, x);
      for (int64_t r = 0; r < x.rows; ++r)
        std::fill(x.row(r) + x.columns, x.row(r) + round_up(x.columns, kMostLanes), 0.F);

      const int64_t first = k / m.group;
      const Floats zero_points{plan_.tables.of(args, worker), sums.stride, (k + x.columns - 1) / m.group - first + 1,
                               sums.columns};
      const Floats scales{zero_points.row(zero_points.rows), sums.stride, zero_points.rows, sums.columns};
      if (bits_of(weights.type) <= 8) {
        load_table(args, m.zero_points, 0, m.group, first, column, zero_points);
        load_table(args, m.scales, 1, m.group, first, column, scales);
      }
      const Buffer corner = args[m.stored.arg] + bytes_for(weights.type, k * k_stride + column * column_stride);
      for (int64_t r = 0; r < x.rows; r += StreamedProduct::kMostRows) {
        const int64_t rows = std::min(StreamedProduct::kMostRows, x.rows - r);
        kernels_.multiply_streamed({.x = {x.row(r), x.stride, rows, x.columns},
                                    .weights = {weights.type, corner.as(), k_stride, column_stride},
                                    .group = m.group,
                                    .skipped = k % m.group,
                                    .zero_points = zero_points.data,
                                    .scales = scales.data,
                                    .sums = {sums.row(r), sums.stride, rows, sums.columns}});
      }
      long_sums.count(x.columns);
    }
    long_sums.finish();
  }

  const Problem p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
  std::vector<Matrix> matrices_;
  std::vector<TileEpilogue> parts_;  // These finish both branches and the gate.
};

}  // namespace

Implementation matmul_stream() {
  return describe<MatmulStream>("matmul_stream").also_taking(kNarrowTypes).taking_unconverted();
}

}  // namespace anydnn::impl::cpu
