// Softmax and its gradient, on tiles that hold the whole axis: along their rows if it is the inner one, and else down
// their columns.
#include "common/problems/softmax.hpp"

#include <algorithm>

#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

template <class ProblemType>
class Softmax {
  static constexpr bool kIsBackward = std::is_same_v<ProblemType, SoftmaxBackwardProblem>;
  static constexpr int64_t kTileFloats = 4096;

 public:
  using Problem = ProblemType;
  struct Plan {
    MatrixAxes axes;
    bool along_rows;
    int64_t height, width, across;
    Workers workers;
    Workers::Share tile = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const Order order = p.src.order();
    const auto axis = std::ranges::find(order, p.axis);
    MatrixAxes axes{Order(order.begin(), axis), Order(axis + 1, order.end())};
    const bool along_rows = p.src.block_size(p.axis) > 1 || IndexMap(p.src, p.src.sizes(), axes.columns).length() < 4;
    if (along_rows) {
      axes.rows.insert(axes.rows.end(), axes.columns.begin(), axes.columns.end());
      axes.columns = {p.axis};
    } else {
      axes.rows.push_back(p.axis);
    }

    const MatrixView src(p.src, axes);
    const int64_t length = p.src.size(p.axis);
    const int64_t columns = round_up(src.columns.length(), kMostLanes);
    const int64_t width = along_rows ? columns : std::min(columns, round_up(div_up(kTileFloats, length), kMostLanes));
    const int64_t height = along_rows ? std::min(div_up(kTileFloats, width), src.rows.length()) : length;
    const int64_t across = div_up(columns, width);
    Plan plan{axes, along_rows, height, width, across, Workers(device, div_up(src.rows.length(), height) * across)};
    ScratchLedger ledger;
    plan.tile = plan.workers.book(ledger, (kIsBackward ? 2 : 1) * height * width);
    const double us = estimate_us(device, plan.workers, 14. * height * width / lanes_of(isa_of(device)));
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, us, p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  Softmax(const Problem& p, Plan plan, Device& device)
      : plan_(std::move(plan)),
        is_logarithm_(p.alg == algorithm::softmax_log),
        kernels_(kernels_for(device)),
        src_(p.src, plan_.axes),
        epilogue_(p, plan_.axes, kernels_) {
    if constexpr (kIsBackward) result_ = MatrixView(p.result, plan_.axes);
  }

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t row = task / plan_.across * plan_.height;
      const int64_t column = task % plan_.across * plan_.width;
      const Floats tile{plan_.tile.of(args, worker), plan_.width, std::min(plan_.height, src_.rows.length() - row),
                        std::min(plan_.width, src_.columns.length() - column)};
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, column, tile);
      if constexpr (kIsBackward) {
        const Floats result{tile.row(plan_.height), tile.stride, tile.rows, tile.columns};
        result_.load(kernels_, args[kArgSaved], row, column, result);
        flow_back(tile, result);
      } else {
        (plan_.along_rows ? kernels_.softmax_of_rows : kernels_.softmax_of_columns)(tile, is_logarithm_);
      }
      epilogue_.finish(args, tile, row, column);
    });
    epilogue_.clear_padding(args);
  }

 private:
  // Turns the gradient of the result into that of src, for a few rows or columns at a time. It overwrites `result`.
  void flow_back(const Floats& gradient, const Floats& result) const {
    constexpr int64_t kPiece = 64;
    const bool by_row = plan_.along_rows;
    for (int64_t first = 0; first < (by_row ? result.rows : result.columns); first += kPiece) {
      const int64_t count = std::min(kPiece, (by_row ? result.rows : result.columns) - first);
      const auto piece = [&](const Floats& x) {
        return by_row ? Floats{x.row(first), x.stride, count, x.columns}
                      : Floats{x.data + first, x.stride, x.rows, count};
      };
      double sums[2][kPiece] = {};
      kernels_.add_moments(piece(result), piece(gradient), {by_row, nullptr, sums[0], sums[1]});
      float totals[kPiece];
      std::copy_n(sums[is_logarithm_ ? 0 : 1], kPiece, totals);
      if (is_logarithm_) {
        kernels_.apply({.alg = algorithm::eltwise_exp}, piece(result), {}, {});
        kernels_.rescale(piece(result), {}, {.by_row = by_row, .gains = totals});
      } else {
        kernels_.rescale(piece(gradient), {}, {by_row, totals});
      }
    }
    kernels_.combine(is_logarithm_ ? algorithm::binary_sub : algorithm::binary_mul, gradient, result);
  }

  const Plan plan_;
  const bool is_logarithm_;
  const Kernels& kernels_;
  const MatrixView src_;
  MatrixView result_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation softmax() { return describe<Softmax<SoftmaxProblem>>("softmax"); }
Implementation softmax_backward() { return describe<Softmax<SoftmaxBackwardProblem>>("softmax"); }

}  // namespace anydnn::impl::cpu
