// LRN on tiles that hold whole windows. Along the rows of a tile lie whatever the windows do not cross, so a window's
// sum is a sum of rows. Across channels, a tile has all channels of some pixels; within one, all pixels of some
// channels.
#include "common/problems/image_filters.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

class Lrn {
 public:
  using Problem = LrnProblem;
  struct Plan {
    // In channels-last layouts the windows across channels lie along the rows, which then have margins of zeros.
    bool slides_along_rows;
    MatrixAxes axes;
    int64_t height = 0, width = 0, margin = 0, across = 0;
    Workers workers = {};
    Workers::Share tiles = {}, pointers = {};
    int64_t stride() const { return round_up(width, kMostLanes) + margin; }
    int64_t tile_floats() const { return margin + height * stride(); }
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    constexpr int64_t kTileFloats = 4096;
    const bool is_channels_last = MatrixView(p.src, pixels_by_channels()).columns.stride() == 1;
    const bool has_pixel_rows = is_channels_last || !p.is_across_channels();
    Plan plan{is_channels_last && p.is_across_channels(),
              has_pixel_rows ? pixels_by_channels() : MatrixAxes{{0, 1}, {2, 3, 4}}};
    const MatrixView src(p.src, plan.axes);
    if (plan.slides_along_rows) {
      plan.width = src.columns.length();
      plan.margin = round_up(reach(p, 1), kMostLanes);
      plan.height = std::min(div_up(kTileFloats, plan.stride()), src.rows.length());
    } else {
      plan.height = src.rows.length() / p.src.size(0);
      plan.width = std::min(round_up(div_up(kTileFloats, plan.height), kMostLanes), src.columns.length());
    }
    plan.across = div_up(src.columns.length(), plan.width);
    plan.workers = Workers(device, div_up(src.rows.length(), plan.height) * plan.across);
    ScratchLedger ledger;
    plan.tiles = plan.workers.book(ledger, kTiles * plan.tile_floats());
    plan.pointers = plan.workers.book<const float*>(ledger, longest_window(p));
    const double cycles =
        static_cast<double>(plan.tile_floats() * (30 + 3 * longest_window(p))) / lanes_of(isa_of(device));
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, cycles),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  Lrn(const Problem& p, Plan plan, Device& device)
      : p_(p),
        plan_(std::move(plan)),
        kernels_(kernels_for(device)),
        src_(p.src, plan_.axes),
        input_(p.input, plan_.axes),
        epilogue_(p, plan_.axes, kernels_),
        ones_(longest_window(p), 1) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t row = task / plan_.across * plan_.height;
      const int64_t column = task % plan_.across * plan_.width;
      const auto tile = [&](int index) {
        return Floats{plan_.tiles.of(args, worker) + index * plan_.tile_floats() + plan_.margin, plan_.stride(),
                      std::min(plan_.height, src_.rows.length() - row),
                      std::min(plan_.width, src_.columns.length() - column)};
      };
      const float** pointers = plan_.pointers.of<const float*>(args, worker);
      const Floats result = tile(0);
      const Floats x = p_.is_backward() ? tile(3) : result;
      Floats base = tile(1);
      Floats spare = tile(2);
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, column, result);
      if (p_.is_backward()) input_.load(kernels_, args[kArgSaved], row, column, x);

      copy(x, base);
      kernels_.apply({.alg = algorithm::eltwise_square}, base, {}, {});
      sum_windows(base, spare, pointers);
      kernels_.apply({.alg = algorithm::eltwise_linear, .alpha = p_.weight, .beta = p_.k}, base, {}, {});
      if (p_.is_backward()) copy(base, spare);
      kernels_.apply({.alg = algorithm::eltwise_pow, .alpha = 1, .beta = -p_.beta}, base, {}, {});
      kernels_.combine(algorithm::binary_mul, result, base);
      if (p_.is_backward()) {
        Floats others = base;
        copy(result, others);
        kernels_.combine(algorithm::binary_mul, others, x);
        kernels_.combine(algorithm::binary_div, others, spare);
        sum_windows(others, spare, pointers);
        kernels_.combine(algorithm::binary_mul, others, x);
        kernels_.apply({.kind = Step::Kind::sum, .alpha = -2 * p_.weight * p_.beta}, result, others, {});
      }
      epilogue_.finish(args, result, row, column);
    });
    epilogue_.clear_padding(args);
  }

 private:
  static constexpr int kTiles = 4;

  static int64_t reach(const Problem& p, int axis) { return std::min(p.reach(axis), p.src.size(axis) - 1); }
  static int64_t longest_window(const Problem& p) {
    return 2 * std::max({reach(p, 1), reach(p, 2), reach(p, 3), reach(p, 4)}) + 1;
  }
  static void copy(const Floats& from, const Floats& to) { std::copy_n(from.data, from.rows * from.stride, to.data); }

  // Replaces each value by the sum of its window. That may exchange the two tiles.
  void sum_windows(Floats& x, Floats& spare, const float** pointers) const {
    if (plan_.slides_along_rows) {
      std::fill(x.data - plan_.margin, x.data, 0.F);
      for (int64_t r = 0; r < x.rows; ++r) std::fill(x.row(r) + x.columns, x.row(r + 1), 0.F);
      for (int64_t i = 0; i < std::ssize(ones_); ++i) pointers[i] = x.data + i - reach(p_, 1);
      kernels_.blend(pointers, ones_.data(), std::ssize(ones_), x.rows * x.stride - plan_.margin, spare.data);
      return std::swap(x, spare);
    }
    int64_t inner = 1;  // This many rows lie between two neighbours along the axis.
    for (int axis = p_.is_across_channels() ? 1 : 4; inner < x.rows; inner *= p_.src.size(axis--)) {
      const int64_t length = p_.src.size(axis);
      for (int64_t r = 0; r < x.rows; r += inner) {
        const int64_t own = r / inner % length;
        int64_t count = 0;
        for (int64_t i = std::max<int64_t>(own - reach(p_, axis), 0); i <= std::min(own + reach(p_, axis), length - 1);
             ++i)
          pointers[count++] = x.row(r + (i - own) * inner);
        kernels_.blend(pointers, ones_.data(), count, inner * x.stride, spare.row(r));
      }
      std::swap(x, spare);
    }
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, input_;
  const TileEpilogue epilogue_;
  const std::vector<float> ones_;
};

}  // namespace

Implementation lrn() { return describe<Lrn>("lrn"); }

}  // namespace anydnn::impl::cpu
