// Batch normalization. The variance has a pass of its own, about the mean.
#include "common/problems/normalization.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/runtime/elements.hpp"
#include "cpu/tile/channel_tiles.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

class BatchNorm {
  using Tile = ChannelTiles::Tile;

 public:
  using Problem = BatchNormalizationProblem;
  struct Plan {
    ChannelTiles tiles;
    Slot coefficients = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    ScratchLedger ledger;
    Plan plan{ChannelTiles(p.dst, device, ledger)};
    plan.coefficients = ledger.book<float>(4 * plan.tiles.pitch());
    const double us = plan.tiles.pass_us() * (p.has_global_stats && !p.is_backward() ? 2 : 4);
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, us, p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  BatchNorm(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        tiles_(plan.tiles),
        coefficients_(plan.coefficients),
        kernels_(kernels_for(device)),
        src_(p.src, tiles_.axes()),
        input_(p.input, tiles_.axes()),
        addend_(p.addend, tiles_.axes()),
        workspace_(p.workspace, tiles_.axes()),
        epilogue_(p, tiles_.axes(), kernels_),
        other_padding_(p.is_backward() ? p.addend : p.workspace) {}

  void run(const Args& args, Queue& /*queue*/) const {
    auto* const values = args[coefficients_].as<float>();
    const int64_t pitch = tiles_.pitch();
    const Coefficients c{values, values + pitch, values + 2 * pitch, values + 3 * pitch};
    for (int64_t i = 0; i < p_.dst.size(1) && (p_.has_global_stats || p_.is_backward()); ++i) {
      c.centers[i] = static_cast<float>(read_channel(args, ANYDNN_ARG_MEAN, p_.mean, i));
    }
    p_.is_backward() ? backward(args, c) : forward(args, c);
    epilogue_.clear_padding(args);
    if (p_.is_backward() ? addend_ : workspace_) {
      other_padding_.clear(args[p_.is_backward() ? ANYDNN_ARG_DIFF_SRC_1 : ANYDNN_ARG_WORKSPACE]);
    }
  }

 private:
  // These are the coefficients of an Affine, for all channels.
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
          p_.has_global_stats ? read_channel(args, ANYDNN_ARG_VARIANCE, p_.variance, i)
                              : corrected_variance(c.centers[i], totals.sums[i] / count, totals.products[i] / count);
      c.gains[i] =
          static_cast<float>(read_channel(args, ANYDNN_ARG_SCALE, p_.scale, i, 1) / std::sqrt(variance + p_.epsilon));
      c.offsets[i] = static_cast<float>(read_channel(args, ANYDNN_ARG_SHIFT, p_.shift, i));
      c.weights[i] = 1;
      if (p_.has_global_stats) continue;
      write_channel(args, ANYDNN_ARG_MEAN, p_.mean, i, c.centers[i]);
      write_channel(args, ANYDNN_ARG_VARIANCE, p_.variance, i, variance);
    }
    tiles_.for_each([&](const Tile& tile) {
      alignas(64) float room[2][ChannelTiles::kFloats];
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
      epilogue_.finish(args, x, tile.row, tile.column);
    });
  }

  // Loads diff_dst where the ReLU passed its input, and 0 elsewhere. `spare` is overwritten.
  Floats load_gradient(const Args& args, const Tile& tile, float* room, float* spare) const {
    const Floats gradient = tile.load(kernels_, src_, args[ANYDNN_ARG_SRC], room);
    if (!workspace_) return gradient;
    alignas(64) static constexpr float kZeros[ChannelTiles::kFloats] = {};
    kernels_.apply({.kind = Step::Kind::select}, gradient, {const_cast<float*>(kZeros), 0, 1, gradient.columns},
                   tile.load(kernels_, workspace_, args[ANYDNN_ARG_WORKSPACE], spare));
    return gradient;
  }

  void backward(const Args& args, const Coefficients& c) const {
    const auto count = static_cast<double>(tiles_.pixels());
    const bool has_sums = !p_.has_global_stats || p_.diff_scale || p_.diff_shift;
    const Sums totals = !has_sums ? Sums() : tiles_.sum(args, c.centers, [&](const Tile& tile, const Sums& sums) {
      alignas(64) float room[2][ChannelTiles::kFloats];
      const Floats gradient = load_gradient(args, tile, room[0], room[1]);
      kernels_.add_moments(tile.load(kernels_, input_, args[kArgSaved], room[1]), gradient, sums);
    });
    for (int64_t i = 0; i < p_.dst.size(1); ++i) {
      const double inverse = 1 / std::sqrt(read_channel(args, ANYDNN_ARG_VARIANCE, p_.variance, i) + p_.epsilon);
      c.weights[i] = static_cast<float>(read_channel(args, ANYDNN_ARG_SCALE, p_.scale, i, 1) * inverse);
      if (!has_sums) continue;
      c.gains[i] = static_cast<float>(-c.weights[i] * totals.products[i] * inverse * inverse / count);
      c.offsets[i] = static_cast<float>(-c.weights[i] * totals.sums[i] / count);
      write_channel(args, ANYDNN_ARG_DIFF_SCALE, p_.diff_scale, i, totals.products[i] * inverse);
      write_channel(args, ANYDNN_ARG_DIFF_SHIFT, p_.diff_shift, i, totals.sums[i]);
    }
    tiles_.for_each([&](const Tile& tile) {
      alignas(64) float room[2][ChannelTiles::kFloats];
      Floats result = load_gradient(args, tile, room[0], room[1]);
      if (addend_) addend_.store(kernels_, result, args[ANYDNN_ARG_DIFF_SRC_1], tile.row, tile.column);
      if (p_.has_global_stats) {
        kernels_.rescale(result, {}, {.by_row = tiles_.by_row(), .gains = c.weights + tile.channel});
      } else {
        kernels_.rescale(tile.load(kernels_, input_, args[kArgSaved], room[1]), result, affine_for(tile, c));
        result = tile.in(room[1]);
      }
      epilogue_.finish(args, result, tile.row, tile.column);
    });
  }

  const Problem& p_;
  const ChannelTiles tiles_;
  const Slot coefficients_;
  const Kernels& kernels_;
  const MatrixView src_, input_, addend_, workspace_;
  const TileEpilogue epilogue_;
  const Padding other_padding_;  // This is the padding of the second result that is as large as dst.
};

}  // namespace

Implementation batch_norm() { return describe<BatchNorm>("batch_norm"); }

}  // namespace anydnn::impl::cpu
