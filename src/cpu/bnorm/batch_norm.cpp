// Batch normalization, and the gradient of a bias: passes over tiles of channels by pixels.
//
// The sums of a channel are taken slice by slice and joined in order. The variance has a pass of its own, about the
// mean.
#include "common/dispatch/bias_gradient.hpp"
#include "common/problems/normalization.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/elements.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

// How a tensor is cut into tiles, which have the channels along their rows unless those are its inner axis.
class Tiles {
 public:
  static constexpr int64_t kFloats = 4096;
  struct Tile {
    int64_t row, column, rows, columns;
    int64_t channel, slice;

    // With its values in `room`.
    Floats in(float* room) const { return {room, round_up(columns, kMostLanes), rows, columns}; }
    Floats load(const Kernels& kernels, const View& view, Buffer buffer, float* room) const {
      view.load(kernels, buffer, row, column, in(room));
      return in(room);
    }
  };

  Tiles(const Tensor& tensor, const DeviceInfo& device, ScratchLedger& ledger)
      : split_(pixels_by_channels()), channels_(tensor.size(1)), pixels_(tensor.elements() / channels_) {
    const View usual(tensor, split_);
    by_row_ = channels_ == 1 || (usual.rows.stride() == 1 && usual.columns.stride() > 1);
    if (by_row_) std::swap(split_.rows, split_.columns);
    const int64_t most_channels = by_row_ ? div_up(kFloats / 4, usual.rows.run(0)) : 128;
    block_ = std::min({by_row_ ? 16 : round_up(div_up(channels_, div_up(channels_, most_channels)), kMostLanes),
                       most_channels, channels_});
    length_ = by_row_ ? kFloats / block_ / kMostLanes * kMostLanes : kFloats / round_up(block_, kMostLanes);
    const int64_t blocks = div_up(channels_, block_);
    slices_ = std::min(div_up(4 * device.units, blocks), div_up(pixels_, 4 * length_));
    workers_ = Workers(device, blocks * slices_);
    sums_ = ledger.book<double>(2 * slices_ * pitch());
    pass_us_ = estimate_us(device, workers_, 4. * block_ * div_up(pixels_, slices_) / lanes_of(isa_of(device)));
  }

  const Split& split() const { return split_; }
  bool by_row() const { return by_row_; }
  int64_t pixels() const { return pixels_; }
  // Of an array with a value for each channel.
  int64_t pitch() const { return round_up(channels_, kMostLanes); }
  double pass_us() const { return pass_us_; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    const int64_t blocks = div_up(channels_, block_);
    const int64_t tiles = div_up(pixels_, length_);
    workers_.run([&](int64_t task, int /*worker*/) {
      const int64_t channel = task % blocks * block_;
      const int64_t channels = std::min(block_, channels_ - channel);
      const int64_t slice = task / blocks;
      for (int64_t i = slice * tiles / slices_; i < (slice + 1) * tiles / slices_; ++i) {
        const int64_t pixels = std::min(length_, pixels_ - i * length_);
        visit(by_row_ ? Tile{channel, i * length_, channels, pixels, channel, slice}
                      : Tile{i * length_, channel, pixels, channels, channel, slice});
      }
    });
  }

  // Calls add(tile, its channels' sums) for every tile, and returns the totals.
  template <class Add>
  Sums sum(const Args& args, const float* centers, const Add& add) const {
    auto* const all = args[sums_].as<double>();
    std::fill_n(all, 2 * slices_ * pitch(), 0.);
    for_each([&](const Tile& tile) {
      double* sums = all + 2 * tile.slice * pitch() + tile.channel;
      add(tile, Sums{by_row_, centers != nullptr ? centers + tile.channel : nullptr, sums, sums + pitch()});
    });
    for (int64_t slice = 1; slice < slices_; ++slice) {
      for (int64_t i = 0; i < 2 * pitch(); ++i) all[i] += all[2 * slice * pitch() + i];
    }
    return {by_row_, centers, all, all + pitch()};
  }

  // The sums of a tensor's distances from `centers`, and of their squares.
  Sums sum(const Args& args, const float* centers, const Kernels& kernels, const View& view, Buffer buffer) const {
    return sum(args, centers, [&](const Tile& tile, const Sums& sums) {
      alignas(64) float room[kFloats];
      kernels.add_moments(tile.load(kernels, view, buffer, room), {}, sums);
    });
  }

 private:
  Split split_;
  int64_t channels_, pixels_;
  bool by_row_;
  int64_t block_, length_;  // the channels and pixels of a tile
  int64_t slices_;
  Workers workers_;
  Slot sums_;
  double pass_us_;
};

// An argument with a value for each channel, which may be absent.
void write(const Args& args, int arg, const Tensor& tensor, int64_t channel, double value) {
  if (tensor) store(tensor.type, args[arg].as(), tensor.offset_along(1, channel), value);
}
double read(const Args& args, int arg, const Tensor& tensor, int64_t channel, double if_absent = 0) {
  return tensor ? load(tensor.type, args[arg].as(), tensor.offset_along(1, channel)) : if_absent;
}

class ChannelSum {
 public:
  using Problem = ChannelSumProblem;
  using Plan = Tiles;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.src.elements() == 0) return decline("src is empty");
    if (auto declined = decline_f64(p)) return *declined;
    ScratchLedger ledger;
    const Tiles tiles(p.src, device, ledger);
    return Offer<Plan>{tiles, roofline_us(device, tiles.pass_us(), p.argument_bytes()), ledger,
                       name_of(isa_of(device))};
  }

  ChannelSum(const Problem& p, Plan plan, Device& device)
      : p_(p), tiles_(std::move(plan)), kernels_(kernels_for(device)), src_(p.src, tiles_.split()), padding_(p.dst) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const Sums totals = tiles_.sum(args, nullptr, kernels_, src_, args[ANYDNN_ARG_SRC]);
    for (int64_t c = 0; c < p_.dst.size(1); ++c) write(args, ANYDNN_ARG_DST, p_.dst, c, totals.sums[c]);
    padding_.clear(args[ANYDNN_ARG_DST]);
  }

 private:
  const Problem& p_;
  const Tiles tiles_;
  const Kernels& kernels_;
  const View src_;
  const Padding padding_;
};

class BatchNorm {
  using Tile = Tiles::Tile;

 public:
  using Problem = NormalizationProblem;
  struct Plan {
    Tiles tiles;
    Slot coefficients = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (!p.is_batch()) return decline("it takes only batch normalization");
    if (auto declined = decline_f64(p)) return *declined;
    p.settle_layouts();
    ScratchLedger ledger;
    Plan plan{Tiles(p.dst, device, ledger)};
    plan.coefficients = ledger.book<float>(4 * plan.tiles.pitch());
    const double us = plan.tiles.pass_us() * (p.has_global_stats && !p.is_backward() ? 2 : 4);
    return Offer<Plan>{plan, roofline_us(device, us, p.argument_bytes()), ledger, name_of(isa_of(device))};
  }

  BatchNorm(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        tiles_(plan.tiles),
        coefficients_(plan.coefficients),
        kernels_(kernels_for(device)),
        src_(p.src, tiles_.split()),
        input_(p.input, tiles_.split()),
        addend_(p.addend, tiles_.split()),
        workspace_(p.workspace, tiles_.split()),
        finisher_(p, tiles_.split(), kernels_),
        other_padding_(p.is_backward() ? p.addend : p.workspace) {}

  void run(const Args& args, Queue& /*queue*/) const {
    auto* const values = args[coefficients_].as<float>();
    const int64_t pitch = tiles_.pitch();
    const Coefficients c{values, values + pitch, values + 2 * pitch, values + 3 * pitch};
    for (int64_t i = 0; i < p_.dst.size(1) && (p_.has_global_stats || p_.is_backward()); ++i) {
      c.centers[i] = static_cast<float>(read(args, ANYDNN_ARG_MEAN, p_.mean, i));
    }
    p_.is_backward() ? backward(args, c) : forward(args, c);
    finisher_.clear_padding(args);
    if (p_.is_backward() ? addend_ : workspace_) {
      other_padding_.clear(args[p_.is_backward() ? ANYDNN_ARG_DIFF_SRC_1 : ANYDNN_ARG_WORKSPACE]);
    }
  }

 private:
  // Those of an Affine, for all channels.
  struct Coefficients {
    float *centers, *gains, *offsets, *weights;
  };
  Affine affine_for(const Tile& t, const Coefficients& c) const {
    return {tiles_.by_row(), c.centers + t.channel, c.gains + t.channel, c.offsets + t.channel, c.weights + t.channel};
  }

  void forward(const Args& args, const Coefficients& c) const {
    const auto count = static_cast<double>(tiles_.pixels());
    Sums totals{};
    if (!p_.has_global_stats) {
      totals = tiles_.sum(args, nullptr, kernels_, src_, args[ANYDNN_ARG_SRC]);
      for (int64_t i = 0; i < p_.dst.size(1); ++i) c.centers[i] = static_cast<float>(totals.sums[i] / count);
      totals = tiles_.sum(args, c.centers, kernels_, src_, args[ANYDNN_ARG_SRC]);
    }
    for (int64_t i = 0; i < p_.dst.size(1); ++i) {
      const double variance =
          p_.has_global_stats ? read(args, ANYDNN_ARG_VARIANCE, p_.variance, i)
                              : corrected_variance(c.centers[i], totals.sums[i] / count, totals.products[i] / count);
      c.gains[i] = static_cast<float>(read(args, ANYDNN_ARG_SCALE, p_.scale, i, 1) / std::sqrt(variance + p_.epsilon));
      c.offsets[i] = static_cast<float>(read(args, ANYDNN_ARG_SHIFT, p_.shift, i));
      c.weights[i] = 1;
      if (p_.has_global_stats) continue;
      write(args, ANYDNN_ARG_MEAN, p_.mean, i, c.centers[i]);
      write(args, ANYDNN_ARG_VARIANCE, p_.variance, i, variance);
    }
    tiles_.for_each([&](const Tile& tile) {
      alignas(64) float room[2][Tiles::kFloats];
      const Floats x = tile.load(kernels_, src_, args[ANYDNN_ARG_SRC], room[0]);
      kernels_.rescale(x, addend_ ? tile.load(kernels_, addend_, args[ANYDNN_ARG_SRC_1], room[1]) : Floats(),
                       affine_for(tile, c));
      if (workspace_) {
        const Floats passes = tile.in(room[1]);
        std::fill_n(passes.data, passes.rows * passes.stride, 0.F);
        kernels_.combine(algorithm::binary_lt, passes, x);
        workspace_.store(kernels_, passes, args[ANYDNN_ARG_WORKSPACE], tile.row, tile.column);
      }
      if (p_.has_relu) kernels_.apply({.alg = algorithm::eltwise_relu}, x, {}, {});
      finisher_.finish(args, x, tile.row, tile.column);
    });
  }

  // diff_dst where the ReLU passed its input, and 0 elsewhere. `spare` is spoilt.
  Floats load_gradient(const Args& args, const Tile& tile, float* room, float* spare) const {
    const Floats gradient = tile.load(kernels_, src_, args[ANYDNN_ARG_SRC], room);
    if (!workspace_) return gradient;
    alignas(64) static constexpr float kZeros[Tiles::kFloats] = {};
    kernels_.apply({.kind = Step::Kind::select}, gradient, {const_cast<float*>(kZeros), 0, 1, gradient.columns},
                   tile.load(kernels_, workspace_, args[ANYDNN_ARG_WORKSPACE], spare));
    return gradient;
  }

  void backward(const Args& args, const Coefficients& c) const {
    const auto count = static_cast<double>(tiles_.pixels());
    const bool has_sums = !p_.has_global_stats || p_.diff_scale || p_.diff_shift;
    const Sums totals = !has_sums ? Sums() : tiles_.sum(args, c.centers, [&](const Tile& tile, const Sums& sums) {
      alignas(64) float room[2][Tiles::kFloats];
      const Floats gradient = load_gradient(args, tile, room[0], room[1]);
      kernels_.add_moments(tile.load(kernels_, input_, args[kArgSaved], room[1]), gradient, sums);
    });
    for (int64_t i = 0; i < p_.dst.size(1); ++i) {
      const double inverse = 1 / std::sqrt(read(args, ANYDNN_ARG_VARIANCE, p_.variance, i) + p_.epsilon);
      c.weights[i] = static_cast<float>(read(args, ANYDNN_ARG_SCALE, p_.scale, i, 1) * inverse);
      if (!has_sums) continue;
      c.gains[i] = static_cast<float>(-c.weights[i] * totals.products[i] * inverse * inverse / count);
      c.offsets[i] = static_cast<float>(-c.weights[i] * totals.sums[i] / count);
      write(args, ANYDNN_ARG_DIFF_SCALE, p_.diff_scale, i, totals.products[i] * inverse);
      write(args, ANYDNN_ARG_DIFF_SHIFT, p_.diff_shift, i, totals.sums[i]);
    }
    tiles_.for_each([&](const Tile& tile) {
      alignas(64) float room[2][Tiles::kFloats];
      Floats result = load_gradient(args, tile, room[0], room[1]);
      if (addend_) addend_.store(kernels_, result, args[ANYDNN_ARG_DIFF_SRC_1], tile.row, tile.column);
      if (p_.has_global_stats) {
        kernels_.rescale(result, {}, {.by_row = tiles_.by_row(), .gains = c.weights + tile.channel});
      } else {
        kernels_.rescale(tile.load(kernels_, input_, args[kArgSaved], room[1]), result, affine_for(tile, c));
        result = tile.in(room[1]);
      }
      finisher_.finish(args, result, tile.row, tile.column);
    });
  }

  const Problem& p_;
  const Tiles tiles_;
  const Slot coefficients_;
  const Kernels& kernels_;
  const View src_, input_, addend_, workspace_;
  const Finisher finisher_;
  const Padding other_padding_;  // of the second result that is as large as dst
};

}  // namespace

Implementation channel_sum() { return describe<ChannelSum>("channel_sum"); }
Implementation batch_norm() { return describe<BatchNorm>("batch_norm"); }

}  // namespace anydnn::impl::cpu
