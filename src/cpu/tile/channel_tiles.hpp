// Passes over a tensor in tiles of channels by pixels. The sums of a channel are taken slice by slice and joined in
// order.
#pragma once

#include "cpu/runtime/cost.hpp"
#include "cpu/runtime/elements.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {

// Decides how a tensor is cut into tiles, which have the channels along their rows unless those are its inner axis.
class ChannelTiles {
 public:
  static constexpr int64_t kFloats = 4096;
  struct Tile {
    int64_t row, column, rows, columns;
    int64_t channel, slice;

    // Returns the tile with its values in `room`.
    Floats in(float* room) const { return {room, round_up(columns, kMostLanes), rows, columns}; }
    Floats load(const Kernels& kernels, const MatrixView& view, Buffer buffer, float* room) const {
      view.load(kernels, buffer, row, column, in(room));
      return in(room);
    }
  };

  ChannelTiles(const Tensor& tensor, const DeviceInfo& device, ScratchLedger& ledger)
      : axes_(pixels_by_channels()), channels_(tensor.size(1)), pixels_(tensor.elements() / channels_) {
    const MatrixView usual(tensor, axes_);
    by_row_ = channels_ == 1 || (usual.rows.stride() == 1 && usual.columns.stride() > 1);
    if (by_row_) std::swap(axes_.rows, axes_.columns);
    const int64_t most_channels = by_row_ ? div_up(kFloats / 4, usual.rows.run(0)) : 128;
    block_ = std::min({by_row_ ? 16 : round_up(div_up(channels_, div_up(channels_, most_channels)), kMostLanes),
                       most_channels, channels_});
    length_ = by_row_ ? kFloats / block_ / kMostLanes * kMostLanes : kFloats / round_up(block_, kMostLanes);
    const int64_t blocks = div_up(channels_, block_);
    slices_ = std::min(div_up(4 * device.compute_units, blocks), div_up(pixels_, 4 * length_));
    workers_ = Workers(device, blocks * slices_);
    sums_ = ledger.book<double>(2 * slices_ * pitch());
    pass_us_ = estimate_us(device, workers_, 4. * block_ * div_up(pixels_, slices_) / lanes_of(isa_of(device)));
  }

  const MatrixAxes& axes() const { return axes_; }
  bool by_row() const { return by_row_; }
  int64_t pixels() const { return pixels_; }
  // Returns the length of an array with a value for each channel.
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

  // Returns the sums of a tensor's distances from `centers`, and of their squares.
  Sums sum(const Args& args, const float* centers, const Kernels& kernels, const MatrixView& view,
           Buffer buffer) const {
    return sum(args, centers, [&](const Tile& tile, const Sums& sums) {
      alignas(64) float room[kFloats];
      kernels.add_moments(tile.load(kernels, view, buffer, room), {}, sums);
    });
  }

 private:
  MatrixAxes axes_;
  int64_t channels_, pixels_;
  bool by_row_;
  int64_t block_, length_;  // These are the channels and pixels of a tile.
  int64_t slices_;
  Workers workers_;
  Slot sums_;
  double pass_us_;
};

// These access an argument with a value for each channel, which may be absent.
inline void write_channel(const Args& args, int arg, const Tensor& tensor, int64_t channel, double value) {
  if (tensor) store(tensor.type, args[arg].as(), tensor.offset_along(1, channel), value);
}

inline double read_channel(const Args& args, int arg, const Tensor& tensor, int64_t channel, double if_absent = 0) {
  return tensor ? load(tensor.type, args[arg].as(), tensor.offset_along(1, channel)) : if_absent;
}

}  // namespace anydnn::impl::cpu
