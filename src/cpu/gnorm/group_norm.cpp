// Group normalization in three steps: sums for each channel of each image, coefficients for each of those from its
// group's sums, and a pass that applies them. The passes go in tiles, which have the channels along their rows in nchw.
#include <span>

#include "common/problems/normalization.hpp"
#include "cpu/tile/channel_tiles.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kTileFloats = 4096;
constexpr int64_t kMostChannels = 256;  // A task has at most this many.

class GroupNorm {
 public:
  using Problem = GroupNormalizationProblem;
  struct Plan {
    bool by_row;
    int64_t block = 0, length = 0;  // These are the channels and the pixels of a tile.
    int64_t slices = 0;             // The pixels of an image are shared among this many tasks.
    Workers workers = {};
    Slot parts = {}, coefficients = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const int64_t channels = p.dst.size(1);
    Plan plan{MatrixView(p.src, axes(true)).columns.stride() == 1};
    plan.block = plan.by_row
                     ? std::clamp<int64_t>(kTileFloats / round_up(p.pixels(), kMostLanes), 1, channels)
                     : std::min(round_up(div_up(channels, div_up(channels, kMostChannels)), kMostLanes), channels);
    plan.length = plan.by_row ? std::min(p.pixels(), kTileFloats) : kTileFloats / round_up(plan.block, kMostLanes);
    const int64_t columns = p.dst.size(0) * div_up(channels, plan.block);
    constexpr int64_t kTasksPerCore = 4;
    plan.slices = std::min(div_up(kTasksPerCore * device.compute_units, columns), div_up(p.pixels(), 4 * plan.length));
    plan.workers = Workers(device, columns * plan.slices);
    ScratchLedger ledger;
    plan.parts = ledger.book<Part>(p.dst.size(0) * channels * plan.slices);
    plan.coefficients = ledger.book<float>(kCoefficients * pitch(p));
    const double cycles =
        8. * static_cast<double>(plan.block * div_up(p.pixels(), plan.slices)) / lanes_of(isa_of(device));
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, estimate_us(device, plan.workers, cycles), 1.5 * p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  GroupNorm(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.src, axes(plan.by_row)),
        input_(p.input, axes(plan.by_row)),
        epilogue_(p, axes(plan.by_row), kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    if (!p_.has_global_stats || p_.has_channel_gradients())
      plan_.workers.run([&](int64_t task, int /*worker*/) { sum_parts(args, task_at(task)); });
    plan_.workers.with_tasks(p_.dst.size(0)).run([&](int64_t image, int /*worker*/) {
      for (int64_t group = image * p_.groups; group < (image + 1) * p_.groups; ++group) set_coefficients(args, group);
    });
    if (p_.has_channel_gradients()) write_channel_gradients(args);
    plan_.workers.run([&](int64_t task, int /*worker*/) { apply(args, task_at(task)); });
    epilogue_.clear_padding(args);
  }

 private:
  // A Part is one slice of one plane, which is a channel of an image. Forward, it has the sums of x - center and of its
  // square. Backward, the center is the mean, and it has the sums of dy and of dy * (x - center).
  struct Part {
    double center, count, sum, product;
  };
  // Each plane has these. Forward, y = (x - center) * gain + offset. Backward, dy * weight is added to that.
  enum Coefficient { kCenter, kGain, kOffset, kWeight, kCoefficients };
  struct Task {
    int64_t image, channel, channels, slice;
    int64_t plane;  // This is the first channel's number among those of all images.
  };

  static MatrixAxes axes(bool by_row) { return by_row ? MatrixAxes{{0, 1}, {2, 3, 4}} : pixels_by_channels(); }
  // There is room for a vector that starts at the last plane.
  static int64_t pitch(const Problem& p) { return p.dst.size(0) * p.dst.size(1) + kMostLanes; }
  float* coefficients(const Args& args, Coefficient which) const {
    return args[plan_.coefficients].as<float>() + which * pitch(p_);
  }
  std::span<Part> parts_of(const Args& args, int64_t plane, int64_t planes = 1) const {
    return {args[plan_.parts].as<Part>() + plane * plan_.slices, static_cast<size_t>(planes * plan_.slices)};
  }
  double inverse_deviation(double variance) const { return 1 / std::sqrt(variance + p_.epsilon); }

  Task task_at(int64_t number) const {
    const int64_t blocks = div_up(p_.dst.size(1), plan_.block);
    const int64_t image = number / plan_.slices / blocks;
    const int64_t channel = number / plan_.slices % blocks * plan_.block;
    return {image, channel, std::min(plan_.block, p_.dst.size(1) - channel), number % plan_.slices,
            image * p_.dst.size(1) + channel};
  }

  // Calls visit(x, dy, row, column) for each tile of a task. The forward pass has no dy.
  template <class Visit>
  void for_each_tile(const Args& args, const Task& t, Visit visit) const {
    const int64_t tiles = div_up(p_.pixels(), plan_.length);
    alignas(64) float room[2][kTileFloats];
    for (int64_t i = t.slice * tiles / plan_.slices; i < (t.slice + 1) * tiles / plan_.slices; ++i) {
      const int64_t pixel = i * plan_.length;
      const int64_t pixels = std::min(plan_.length, p_.pixels() - pixel);
      const ChannelTiles::Tile tile =
          plan_.by_row
              ? ChannelTiles::Tile{t.plane, pixel, t.channels, pixels, t.channel, t.slice}
              : ChannelTiles::Tile{t.image * p_.pixels() + pixel, t.channel, pixels, t.channels, t.channel, t.slice};
      const Floats first = tile.load(kernels_, src_, args[ANYDNN_ARG_SRC], room[0]);
      visit(p_.is_backward() ? tile.load(kernels_, input_, args[kArgSaved], room[1]) : first,
            p_.is_backward() ? first : Floats{}, tile.row, tile.column);
    }
  }

  void sum_parts(const Args& args, const Task& t) const {
    float centers[kMostChannels] = {};
    double sums[2][kMostChannels] = {};
    for (int64_t c = 0; c < t.channels && p_.is_backward(); ++c)
      centers[c] = args[ANYDNN_ARG_MEAN].as<float>()[(t.plane + c) / p_.group_channels()];
    int64_t count = 0;
    for_each_tile(args, t, [&](const Floats& x, const Floats& dy, int64_t /*row*/, int64_t /*column*/) {
      const int64_t pixels = plan_.by_row ? x.columns : x.rows;
      // The first tile's mean is the center, so that a mean far from 0 costs the variance no digits.
      if (count == 0 && !p_.is_backward())
        kernels_.fold(algorithm::binary_add, x, plan_.by_row, 1.F / static_cast<float>(pixels), centers);
      kernels_.add_moments(x, dy, {plan_.by_row, centers, sums[0], sums[1]});
      count += pixels;
    });
    for (int64_t c = 0; c < t.channels; ++c)
      parts_of(args, t.plane + c)[t.slice] = {centers[c], static_cast<double>(count), sums[0][c], sums[1][c]};
  }

  std::pair<double, double> statistics(const Args& args, int64_t group) const {
    if (p_.is_backward() || p_.has_global_stats)
      return {args[ANYDNN_ARG_MEAN].as<float>()[group], args[ANYDNN_ARG_VARIANCE].as<float>()[group]};
    const std::span<Part> parts = parts_of(args, group * p_.group_channels(), p_.group_channels());
    const auto members = static_cast<double>(p_.group_channels() * p_.pixels());
    double mean = 0;
    for (const Part& part : parts) mean += part.center * part.count + part.sum;
    mean /= members;
    double squares = 0;
    for (const Part& part : parts)
      squares += part.product + (part.center - mean) * (2 * part.sum + (part.center - mean) * part.count);
    const double variance = squares < 0 ? 0 : squares / members;
    if (p_.variance) {
      args[ANYDNN_ARG_MEAN].as<float>()[group] = static_cast<float>(mean);
      args[ANYDNN_ARG_VARIANCE].as<float>()[group] = static_cast<float>(variance);
    }
    return {mean, variance};
  }

  void set_coefficients(const Args& args, int64_t group) const {
    const auto [mean, variance] = statistics(args, group);
    const double norm = inverse_deviation(variance);
    const int64_t first = group * p_.group_channels();
    const auto scale = [&](int64_t plane) {
      return read_channel(args, ANYDNN_ARG_SCALE, p_.scale, plane % p_.dst.size(1), 1);
    };
    // These are what flows back through the mean and through the variance.
    double level = 0;
    double tilt = 0;
    for (int64_t plane = first; plane < first + p_.group_channels() && p_.is_backward() && !p_.has_global_stats;
         ++plane) {
      for (const Part& part : parts_of(args, plane)) {
        level += scale(plane) * part.sum;
        tilt += scale(plane) * part.product;
      }
    }
    const double share = -norm / static_cast<double>(p_.group_channels() * p_.pixels());
    for (int64_t plane = first; plane < first + p_.group_channels(); ++plane) {
      const auto set = [&](Coefficient which, double value) {
        coefficients(args, which)[plane] = static_cast<float>(value);
      };
      set(kCenter, mean);
      set(kGain, p_.is_backward() ? share * tilt * norm * norm : scale(plane) * norm);
      set(kOffset,
          p_.is_backward() ? share * level : read_channel(args, ANYDNN_ARG_SHIFT, p_.shift, plane % p_.dst.size(1)));
      set(kWeight, scale(plane) * norm);
    }
  }

  void write_channel_gradients(const Args& args) const {
    const int64_t channels = p_.dst.size(1);
    for (int64_t channel = 0; channel < channels; ++channel) {
      double diff_scale = 0;
      double diff_shift = 0;
      for (int64_t plane = channel; plane < p_.dst.size(0) * channels; plane += channels) {
        const double norm = inverse_deviation(args[ANYDNN_ARG_VARIANCE].as<float>()[plane / p_.group_channels()]);
        for (const Part& part : parts_of(args, plane)) {
          diff_scale += part.product * norm;
          diff_shift += part.sum;
        }
      }
      write_channel(args, ANYDNN_ARG_DIFF_SCALE, p_.diff_scale, channel, diff_scale);
      write_channel(args, ANYDNN_ARG_DIFF_SHIFT, p_.diff_shift, channel, diff_shift);
    }
  }

  void apply(const Args& args, const Task& t) const {
    const auto own = [&](Coefficient which) { return coefficients(args, which) + t.plane; };
    const Affine affine{plan_.by_row, own(kCenter), own(kGain), own(kOffset), own(kWeight)};
    for_each_tile(args, t, [&](const Floats& x, const Floats& dy, int64_t row, int64_t column) {
      kernels_.rescale(x, dy, affine);
      epilogue_.finish(args, x, row, column);
    });
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, input_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation group_norm() { return describe<GroupNorm>("group_norm"); }

}  // namespace anydnn::impl::cpu
