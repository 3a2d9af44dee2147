// Products of very few columns, as one dot product for each result. The lanes run along K, where a panel would leave
// most of them empty. A task takes a block of rows, which count through the batches, and a slice of K.
#include "common/problems/matmul.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kMostColumns = 4;
constexpr int64_t kMostRows = 256;
constexpr int64_t kBlockFloats = 16 << 10;  // A chunk of a block of rows has this many, and stays in the cache.

// Returns a factor as a matrix of K values for each row of dst, to which it broadcasts.
MatrixView rows_by_k(const MatmulProblem& p, const Tensor& factor) {
  Dims sizes = p.dst.sizes();
  sizes.back() = p.size_k();
  return {factor, sizes, {row_major_order(p.column_axis()), {p.column_axis()}}};
}

// Does the same for the first column of the weights.
MatrixView first_column(const MatmulProblem& p) {
  Tensor column = swap_axes(p.weights, p.row_axis());
  column.axes[p.row_axis()] = {};
  return rows_by_k(p, column);
}

class MatmulDots {
 public:
  using Problem = MatmulProblem;
  struct Plan {
    int64_t rows, chunk;  // These are the sizes of what the kernel takes at once.
    int64_t blocks, slices;
    Workers workers;
    Workers::Share x = {}, y = {};
    Slot sliced_totals = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.is_integer() || p.sums() > 1 || p.size_k() == 0)
      return decline("it takes only plain, floating-point products");
    if (p.columns() > kMostColumns) return decline("it has {} columns; the limit is {}", p.columns(), kMostColumns);
    if (p.weights.any && p.prop != prop_kind::backward_weights) p.weights = p.weights.laid_out(p.order_along_k());
    p.settle_layouts();
    if (!p.weights.is_plain() || !rows_by_k(p, p.src).columns.is_contiguous() ||
        !first_column(p).columns.is_contiguous())
      return decline("src {} and weights {} must both have K innermost, and no blocks", p.src, p.weights);

    const int64_t all_rows = p.batches() * p.rows();
    const int64_t chunk = std::min(p.size_k(), kLongestChain);
    const int64_t rows = std::min({kBlockFloats / chunk, kMostRows, all_rows});
    const int64_t blocks = div_up(all_rows, rows);
    const int64_t chunks = div_up(p.size_k(), chunk);
    const int64_t slices =
        std::min(div_up(chunks * rows * chunk, 2 * kBlockFloats), div_up(4 * device.compute_units, blocks));
    Plan plan{rows, chunk, blocks, slices, Workers(device, blocks * slices)};
    ScratchLedger ledger;
    plan.x = plan.workers.book(ledger, rows * spread(chunk));
    plan.y = plan.workers.book(ledger, rows * spread(chunk));
    if (slices > 1) plan.sliced_totals = ledger.book<Totals>(blocks * slices);

    constexpr double kFoldingCycles = 12;  // The lanes of each dot product must be added up.
    const int64_t lanes = lanes_of(isa_of(device));
    const double vector_cycles = p.src.type == DataType::f32 ? 1 : 3;
    const double cycles = (vector_cycles * chunk / lanes + 2. * (chunk % lanes) + kFoldingCycles) * rows * p.columns();
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, cycles * div_up(chunks, slices)),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  MatmulDots(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(rows_by_k(p, p.src)),
        weights_(first_column(p)),
        epilogue_(p, {{p.column_axis()}, row_major_order(p.column_axis())}, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const Totals totals = multiply(args, worker, task / plan_.slices, task % plan_.slices);
      if (plan_.slices == 1) return finish(args, task, &totals);
      args[plan_.sliced_totals].as<Totals>()[task] = totals;
    });
    for (int64_t block = 0; block < plan_.blocks && plan_.slices > 1; ++block)
      finish(args, block, args[plan_.sliced_totals].as<Totals>() + block * plan_.slices);
    epilogue_.clear_padding(args);
  }

 private:
  // The results of a block are transposed, so that the epilogue has whole vectors too.
  using Totals = std::array<std::array<double, kMostRows>, kMostColumns>;

  int64_t rows_of(int64_t block) const { return std::min(plan_.rows, src_.rows.length() - block * plan_.rows); }

  // Returns a part of a factor where it lies, or else converted into `room`.
  Floats fetch(const MatrixView& view, Buffer buffer, int64_t row, int64_t k, Floats room) const {
    if (const std::optional<Floats> there = view.in_place(buffer, row, k, room.rows, room.columns)) return *there;
    if (view.rows.stride() == 0 && view.rows.run(row) >= room.rows) room = {room.data, 0, 1, room.columns};
    view.load(kernels_, buffer, row, k, room);
    return room;
  }

  Totals multiply(const Args& args, int worker, int64_t block, int64_t slice) const {
    const int64_t chunks = div_up(p_.size_k(), plan_.chunk);
    const bool repeats = p_.weights.size(p_.column_axis()) == 1;
    const int64_t column_bytes = repeats ? 0 : p_.weights.stride(p_.column_axis()) * size_of(p_.weights.type);
    const int64_t row = block * plan_.rows;
    Totals totals{};
    for (int64_t i = slice * chunks / plan_.slices; i < (slice + 1) * chunks / plan_.slices; ++i) {
      const int64_t k = i * plan_.chunk;
      const auto room = [&](const Workers::Share& share) {
        return Floats{share.of(args, worker), spread(plan_.chunk), rows_of(block),
                      std::min(plan_.chunk, p_.size_k() - k)};
      };
      Floats x = fetch(src_, args[ANYDNN_ARG_SRC], row, k, room(plan_.x));
      x.rows = rows_of(block);
      for (int64_t column = 0; column < p_.columns(); ++column) {
        const Floats y = fetch(weights_, args[ANYDNN_ARG_WEIGHTS] + column * column_bytes, row, k, room(plan_.y));
        kernels_.add_dot_products(x, y, totals[column].data());
      }
    }
    return totals;
  }

  // Adds up the block's slices in order, and takes the sums into dst.
  void finish(const Args& args, int64_t block, const Totals* slices) const {
    alignas(64) float values[kMostColumns * kMostRows] = {};
    const Floats tile{values, kMostRows, p_.columns(), rows_of(block)};
    for (int64_t column = 0; column < tile.rows; ++column) {
      for (int64_t row = 0; row < tile.columns; ++row) {
        double sum = 0;
        for (int64_t slice = 0; slice < plan_.slices; ++slice) sum += slices[slice][column][row];
        tile.row(column)[row] = static_cast<float>(sum);
      }
    }
    epilogue_.finish(args, tile, 0, block * plan_.rows);
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, weights_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation matmul_dots() { return describe<MatmulDots>("matmul_dots"); }

}  // namespace anydnn::impl::cpu
