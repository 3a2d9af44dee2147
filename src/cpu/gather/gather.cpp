// Gather and scatter. Both see their tensors as matrices in which a row shares one index: the columns are the axes
// along which the indices broadcast. The indexed axis is the innermost of the rows, so a line of rows has its own
// indices.
#include "common/problems/indexing.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

// A task moves about this many values.
constexpr int64_t kTileFloats = 2048;

MatrixAxes axes_of(const IndexedProblem& p) {
  MatrixAxes axes;
  for (const int d : p.dst.order()) {
    if (d != p.axis) (p.indices.size(d) == 1 ? axes.columns : axes.rows).push_back(d);
  }
  axes.rows.push_back(p.axis);
  return axes;
}

class Gather {
 public:
  using Problem = GatherProblem;
  struct Plan {
    int64_t height, width, across;
    Workers workers;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const MatrixView dst(p.dst, axes_of(p));
    const int64_t width = std::min(round_up(dst.columns.length(), kMostLanes), kTileFloats);
    const int64_t height = kTileFloats / width;
    const int64_t across = div_up(dst.columns.length(), width);
    const Plan plan{height, width, across, Workers(device, div_up(dst.rows.length(), height) * across)};
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, 0, 2. * static_cast<double>(p.dst.span_bytes())),
                       .variant = name_of(isa_of(device))};
  }

  Gather(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.as_moved(p.src), axes_of(p)),
        indices_(p.indices, p.dst.sizes(), axes_of(p)),
        epilogue_(p, axes_of(p), kernels_) {
    if (p.moves_words()) epilogue_.store_words();
  }

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t length = p_.src.size(p_.axis);
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      const int64_t row = task / plan_.across * plan_.height;
      const int64_t column = task % plan_.across * plan_.width;
      alignas(64) float values[kTileFloats];
      const Floats tile{values, plan_.width, std::min(plan_.height, indices_.rows.length() - row),
                        std::min(plan_.width, indices_.columns.length() - column)};
      for (int64_t r = 0; r < tile.rows; ++r) {
        const int64_t index = args[ANYDNN_ARG_INDICES].as<int32_t>()[indices_.rows.offset(row + r)];
        const int64_t line = (row + r) / p_.dst.size(p_.axis);
        if (index >= 0 && index < length) {
          src_.load(kernels_, args[ANYDNN_ARG_SRC], line * length + index, column, {tile.row(r), 0, 1, tile.columns});
        } else {
          std::fill_n(tile.row(r), tile.columns, 0.F);
        }
      }
      epilogue_.finish(args, tile, row, column);
    });
  }

 private:
  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, indices_;
  TileEpilogue epilogue_;
};

// A task takes some columns of one line. It sorts the line's indices, so that each row of dst is stored once.
class Scatter {
 public:
  using Problem = ScatterProblem;
  struct Plan {
    int64_t width, across;
    Workers workers;
    Workers::Share order = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    const MatrixView src(p.src, axes_of(p));
    constexpr int64_t kFewestColumns = 256;  // Narrower tasks would spend their time on sorting.
    const int64_t width = std::clamp(round_up(div_up(src.columns.length(), device.compute_units), kMostLanes),
                                     kFewestColumns, kTileFloats);
    const int64_t across = div_up(src.columns.length(), width);
    Plan plan{width, across, Workers(device, src.rows.length() / p.src.size(p.axis) * across)};
    ScratchLedger ledger;
    plan.order = plan.workers.book<Move>(ledger, p.src.size(p.axis));
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, 0, 3. * static_cast<double>(p.src.span_bytes())),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  Scatter(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.as_moved(p.src), axes_of(p)),
        dst_(p.as_moved(p.dst), axes_of(p)),
        indices_(p.indices, p.src.sizes(), axes_of(p)) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t count = p_.src.size(p_.axis);
    const int64_t length = p_.dst.size(p_.axis);
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t line = task / plan_.across;
      const int64_t column = task % plan_.across * plan_.width;
      Move* const moves = plan_.order.of<Move>(args, worker);
      Move* end = moves;
      for (int32_t i = 0; i < count; ++i) {
        const int32_t index = args[ANYDNN_ARG_INDICES].as<int32_t>()[indices_.rows.offset(line * count + i)];
        if (index >= 0 && index < length) *end++ = {index, i};
      }
      std::sort(moves, end);

      alignas(64) float room[2][kTileFloats];
      const Floats result{room[0], 0, 1, std::min(plan_.width, src_.columns.length() - column)};
      const Floats term{room[1], 0, 1, result.columns};
      for (const Move* move = moves; move != end; ++move) {
        const bool is_first = move == moves || move[-1].to != move->to;
        const bool is_last = move + 1 == end || move[1].to != move->to;
        if (p_.alg == algorithm::scatter_add) {
          if (is_first) dst_.load(kernels_, args[ANYDNN_ARG_DST], line * length + move->to, column, result);
          src_.load(kernels_, args[ANYDNN_ARG_SRC], line * count + move->from, column, term);
          kernels_.combine(algorithm::binary_add, result, term);
        } else if (is_last) {
          src_.load(kernels_, args[ANYDNN_ARG_SRC], line * count + move->from, column, result);
        }
        if (is_last) dst_.store(kernels_, result, args[ANYDNN_ARG_DST], line * length + move->to, column);
      }
    });
  }

 private:
  struct Move {
    int32_t to, from;
    bool operator<(const Move& other) const { return std::pair(to, from) < std::pair(other.to, other.from); }
  };

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, dst_, indices_;
};

}  // namespace

Implementation gather() { return describe<Gather>("gather"); }
Implementation scatter() { return describe<Scatter>("scatter"); }

}  // namespace anydnn::impl::cpu
