// Softmax on tiles that hold the whole axis: along their rows if it is the inner one, and else down their columns.
#include "common/softmax.hpp"

#include <algorithm>

#include "cpu/cost.hpp"
#include "cpu/finisher.hpp"

namespace anydnn::impl::cpu {
namespace {

class Softmax {
 public:
  using Problem = SoftmaxProblem;
  struct Plan {
    Split split;
    bool along_rows;
    int64_t height, width, across;
    Workers workers;
    Workers::Share tile = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_f64(p)) return *declined;
    p.settle_layouts();
    const Order order = p.src.order();
    const auto axis = std::ranges::find(order, p.axis);
    Split split{Order(order.begin(), axis), Order(axis + 1, order.end())};
    const bool along_rows = p.src.block_size(p.axis) > 1 || Ruler(p.src, p.src.sizes(), split.columns).length() < 4;
    if (along_rows) {
      split.rows.insert(split.rows.end(), split.columns.begin(), split.columns.end());
      split.columns = {p.axis};
    } else {
      split.rows.push_back(p.axis);
    }

    constexpr int64_t kTileFloats = 4096;
    const View src(p.src, split);
    const int64_t length = p.src.size(p.axis);
    const int64_t columns = round_up(src.columns.length(), kMostLanes);
    const int64_t width = along_rows ? columns : std::min(columns, round_up(div_up(kTileFloats, length), kMostLanes));
    const int64_t height = along_rows ? std::min(div_up(kTileFloats, width), src.rows.length()) : length;
    const int64_t across = div_up(columns, width);
    Plan plan{split, along_rows, height, width, across, Workers(device, div_up(src.rows.length(), height) * across)};
    ScratchLedger ledger;
    plan.tile = plan.workers.book(ledger, height * width);
    const double us = estimate_us(device, plan.workers, 14. * height * width / lanes_of(isa_of(device)));
    return Offer<Plan>{plan, roofline_us(device, us, p.argument_bytes()), ledger, name_of(isa_of(device))};
  }

  Softmax(const Problem& p, Plan plan, Device& device)
      : plan_(std::move(plan)),
        is_logarithm_(p.alg == algorithm::softmax_log),
        kernels_(kernels_for(device)),
        src_(p.src, plan_.split),
        finisher_(p, plan_.split, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t row = task / plan_.across * plan_.height;
      const int64_t column = task % plan_.across * plan_.width;
      const Floats tile{plan_.tile.of(args, worker), plan_.width, std::min(plan_.height, src_.rows.length() - row),
                        std::min(plan_.width, src_.columns.length() - column)};
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, column, tile);
      (plan_.along_rows ? kernels_.softmax_of_rows : kernels_.softmax_of_columns)(tile, is_logarithm_);
      finisher_.finish(args, tile, row, column);
    });
    finisher_.clear_padding(args);
  }

 private:
  const Plan plan_;
  const bool is_logarithm_;
  const Kernels& kernels_;
  const View src_;
  const Finisher finisher_;
};

}  // namespace

Implementation softmax() { return describe<Softmax>("softmax"); }

}  // namespace anydnn::impl::cpu
