// Layer normalization, on tiles of whole rows. A task is a slice of the rows, and has sums of its own for the gradients
// of scale and shift.
#include "common/problems/normalization.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/runtime/elements.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

class LayerNorm {
  static constexpr int64_t kMostRows = 64;

 public:
  using Problem = LayerNormalizationProblem;
  struct Plan {
    int64_t height, width;  // These are the sizes of a tile.
    int64_t tiles, slices;
    Workers workers;
    Workers::Share room = {};
    Slot scale_and_shift = {}, sums = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const int64_t length = p.dst.size(p.channel_axis());
    const int64_t rows = p.dst.elements() / length;
    const int64_t width = round_up(length, kMostLanes);
    // A transposition wants whole cache lines, and the sums of columns are best added for several rows at once.
    const int64_t least = p.dst.stride(p.channel_axis()) > 1 || p.diff_scale || p.diff_shift ? 16 : 1;
    const int64_t height = std::min(std::clamp<int64_t>(2048 / width, width > 8192 ? 1 : least, kMostRows), rows);
    const int64_t tiles = div_up(rows, height);
    const int64_t slices = std::min({tiles, int64_t{4} * device.compute_units, div_up(rows * width, 16 << 10)});
    Plan plan{height, width, tiles, slices, Workers(device, slices)};
    ScratchLedger ledger;
    plan.room = plan.workers.book(ledger, (p.is_backward() ? 2 : 1) * height * spread(width));
    plan.scale_and_shift = ledger.book<float>(2 * width);
    plan.sums = ledger.book<double>(p.diff_scale || p.diff_shift ? 2 * slices * width : 0);
    const double us =
        estimate_us(device, plan.workers, (60 + 10. * width / lanes_of(isa_of(device))) * div_up(rows, slices));
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, us, p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  LayerNorm(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        axes_(rows_in_order(p)),
        src_(p.src, axes_),
        input_(p.input, axes_),
        statistics_(p.variance, axes_),
        channels_(p.scale ? p.scale : p.shift, axes_),
        epilogue_(p, axes_, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t length = src_.columns.length();
    const auto fetch = [&](const Tensor& tensor, int arg, int64_t place) -> float* {
      if (!tensor) return nullptr;
      float* values = args[plan_.scale_and_shift].as<float>() + place;
      channels_.load(kernels_, args[arg], 0, 0, {values, 0, 1, length});
      return values;
    };
    float* const scale = fetch(p_.scale, ANYDNN_ARG_SCALE, 0);
    float* const shift = fetch(p_.shift, ANYDNN_ARG_SHIFT, plan_.width);
    double* const sums = p_.diff_scale || p_.diff_shift ? args[plan_.sums].as<double>() : nullptr;
    plan_.workers.run([&](int64_t slice, int worker) {
      double* own = sums != nullptr ? sums + 2 * slice * plan_.width : nullptr;
      if (own != nullptr) std::fill_n(own, 2 * plan_.width, 0.);
      for (int64_t i = slice * plan_.tiles / plan_.slices; i < (slice + 1) * plan_.tiles / plan_.slices; ++i) {
        const int64_t row = i * plan_.height;
        const Floats tile{plan_.room.of(args, worker), spread(plan_.width),
                          std::min(plan_.height, src_.rows.length() - row), length};
        src_.load(kernels_, args[ANYDNN_ARG_SRC], row, 0, tile);
        epilogue_.finish(
            args, p_.is_backward() ? backward(args, tile, row, scale, own) : forward(args, tile, row, scale, shift),
            row, 0);
      }
    });
    epilogue_.clear_padding(args);
    if (p_.diff_shift) join(sums, p_.diff_shift.type, args[ANYDNN_ARG_DIFF_SHIFT]);
    if (p_.diff_scale) join(sums + plan_.width, p_.diff_scale.type, args[ANYDNN_ARG_DIFF_SCALE]);
  }

 private:
  // Computes the sums of each row of a tile.
  struct RowSums {
    RowSums(const Kernels& kernels, const Floats& x, const Floats& y, const float* centers) {
      std::fill_n(sums, x.rows, 0.);
      std::fill_n(products, x.rows, 0.);
      kernels.add_moments(x, y, {true, centers, sums, products});
    }
    double sums[kMostRows];
    double products[kMostRows];
  };

  static MatrixAxes rows_in_order(const Problem& p) {
    MatrixAxes axes{p.dst.order(), {p.channel_axis()}};
    std::erase(axes.rows, p.channel_axis());
    return axes;
  }
  float& statistic(const Args& args, int arg, int64_t row) const {
    return args[arg].as<float>()[statistics_.rows.offset(row)];
  }

  // Brings each row to mean 0 and variance 1, and leaves the gains that did it.
  void standardize(const Args& args, const Floats& x, int64_t row, float* gains) const {
    float means[kMostRows];
    const auto count = static_cast<float>(x.columns);
    if (p_.has_global_stats || p_.is_backward()) {
      for (int64_t r = 0; r < x.rows; ++r) {
        means[r] = p_.mean ? statistic(args, ANYDNN_ARG_MEAN, row + r) : 0;
        gains[r] = statistic(args, ANYDNN_ARG_VARIANCE, row + r);
      }
    } else {
      std::fill_n(means, x.rows, 0.F);
      if (!p_.is_rms) {
        const RowSums plain(kernels_, x, {}, nullptr);
        for (int64_t r = 0; r < x.rows; ++r) means[r] = static_cast<float>(plain.sums[r] / count);
      }
      const RowSums centered(kernels_, x, {}, means);
      for (int64_t r = 0; r < x.rows; ++r) {
        const double excess = p_.is_rms ? 0 : centered.sums[r] / count;
        gains[r] = static_cast<float>(corrected_variance(means[r], excess, centered.products[r] / count));
        if (p_.mean) statistic(args, ANYDNN_ARG_MEAN, row + r) = means[r];
        if (p_.variance) statistic(args, ANYDNN_ARG_VARIANCE, row + r) = gains[r];
      }
    }
    for (int64_t r = 0; r < x.rows; ++r) gains[r] = 1 / std::sqrt(gains[r] + p_.epsilon);
    kernels_.rescale(x, {}, {true, means, gains});
  }

  void apply_by_column(algorithm alg, const Floats& x, float* values) const {
    if (values != nullptr) kernels_.combine(alg, x, {values, 0, 1, x.columns});
  }

  Floats forward(const Args& args, const Floats& x, int64_t row, float* scale, float* shift) const {
    float gains[kMostRows];
    standardize(args, x, row, gains);
    apply_by_column(algorithm::binary_mul, x, scale);
    apply_by_column(algorithm::binary_add, x, shift);
    return x;
  }

  Floats backward(const Args& args, const Floats& gradient, int64_t row, float* scale, double* sums) const {
    Floats x = gradient;
    x.data = gradient.row(plan_.height);
    input_.load(kernels_, args[kArgSaved], row, 0, x);
    float gains[kMostRows];
    standardize(args, x, row, gains);
    if (sums != nullptr) kernels_.add_moments(x, gradient, {false, nullptr, sums, sums + plan_.width});
    apply_by_column(algorithm::binary_mul, gradient, scale);
    if (p_.has_global_stats) {
      kernels_.rescale(gradient, {}, {.by_row = true, .gains = gains});
      return gradient;
    }
    // These sums are what flows back through the variance and through the mean.
    const RowSums totals(kernels_, x, gradient, nullptr);
    float tilts[kMostRows];
    float levels[kMostRows];
    for (int64_t r = 0; r < x.rows; ++r) {
      tilts[r] = static_cast<float>(-gains[r] * totals.products[r] / static_cast<double>(x.columns));
      levels[r] = p_.is_rms ? 0 : static_cast<float>(-gains[r] * totals.sums[r] / static_cast<double>(x.columns));
    }
    kernels_.rescale(x, gradient, {true, nullptr, tilts, levels, gains});
    return x;
  }

  void join(double* sums, DataType type, Buffer to) const {
    const int64_t length = src_.columns.length();
    for (int64_t slice = 1; slice < plan_.slices; ++slice) {
      for (int64_t c = 0; c < length; ++c) sums[c] += sums[2 * slice * plan_.width + c];
    }
    for (int64_t c = 0; c < length; ++c) store(type, to.as(), c, sums[c]);
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixAxes axes_;
  const MatrixView src_, input_, statistics_, channels_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation layer_norm() { return describe<LayerNorm>("layer_norm"); }

}  // namespace anydnn::impl::cpu
