// 3x3 convolution by Winograd's F(4, 3) and F(6, 3).
//
// A task is a block of tiles by some panels. It transforms its inputs once. Then for each panel it transforms the
// filters a chunk at a time, multiplies at each position of the tile, and transforms the sums back. Transformed filters
// are four to seven times the size of the weights, so making them in the cache beats reading them from memory.
#include "cpu/gemm/panels.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kChunkChannels = 64;
constexpr int64_t kMostTiles = 66;
constexpr int64_t kLargestEdge = 8;

struct Tiling {
  int64_t outputs;  // A tile has this many outputs along each side.
  int64_t down;     // An image has `down` x `across` tiles.
  int64_t across;
  int64_t channels;  // A chunk has this many channels.
  int64_t chunks;
  int64_t tiles = 0;  // A block has this many tiles.
  int64_t columns = 0;
  int64_t tile_blocks = 0;
  int64_t column_blocks = 0;
  Workers workers = {};
  double us = HUGE_VAL;

  int64_t edge() const { return outputs + 2; }
  int64_t positions() const { return edge() * edge(); }
};

bool reads_in_place(const ConvProblem& p, Isa isa) {
  return MatrixView(p.src, pixels_by_channels()).holds_floats() && p.group_ic() % lanes_of(isa) == 0;
}

Tiling choose_tiling(const ConvProblem& p, int64_t outputs, const DeviceInfo& device) {
  const Isa isa = isa_of(device);
  const int64_t lanes = lanes_of(isa);
  const int64_t width = Panels::width(p, isa);
  const int64_t panels = div_up(p.group_oc(), width);
  const int64_t channels = round_up(div_up(p.group_ic(), div_up(p.group_ic(), kChunkChannels)), lanes);
  const Tiling shape{outputs, div_up(p.window[1].out, outputs), div_up(p.window[2].out, outputs), channels,
                     div_up(p.group_ic(), channels)};
  const int64_t all_tiles = p.batch() * shape.down * shape.across;

  // These count cycles. The transforms are bound by their traffic to the second-level cache.
  const auto positions = static_cast<double>(shape.positions());
  const auto size_k = static_cast<double>(p.group_ic());
  const double per_vector = positions * (1.5 + lanes / 8.) / lanes;
  const double per_tile = round_up(p.group_ic(), lanes) * per_vector * (reads_in_place(p, isa) ? 2 : 4) + 4 * positions;
  const double per_column = size_k * (per_vector + 9 * Panels::cost(p, isa));
  const double per_sum = positions * (size_k + 6. * shape.chunks) / multiply_adds_per_cycle(device) + 1.5 * per_vector;

  Tiling best = shape;
  for (int64_t most_tiles = std::min(kMostTiles, all_tiles); most_tiles > 0; --most_tiles) {
    for (int64_t most_panels = panels; most_panels > 0; most_panels -= div_up(most_panels, 8)) {
      Tiling t = shape;
      t.tile_blocks = div_up(all_tiles, most_tiles);
      t.tiles = div_up(all_tiles, t.tile_blocks);
      t.column_blocks = div_up(panels, most_panels);
      t.columns = width * div_up(panels, t.column_blocks);
      t.workers = Workers(device, p.groups() * t.tile_blocks * t.column_blocks);
      const double busy_rows = std::max<double>(t.tiles, 4);  // Fewer rows would wait for their additions.
      // On 16 threads, one long task for each took two to four times as long as several short ones.
      const double lateness = std::min(t.workers.count(), 16) / 8.;
      t.us =
          estimate_us(device, t.workers, per_tile * t.tiles + (per_column + per_sum * busy_rows) * t.columns, lateness);
      if (t.us < best.us) best = t;
    }
  }
  return best;
}

class ConvWinograd {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    int64_t input_pitch, filter_pitch, sum_pitch;  // These are the distances between positions.
    Workers::Share inputs, filters, sums, stage;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.is_integer()) return decline("src is {}; its transforms need a floating-point type", p.src.type);
    const auto fits = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.step == 1; };
    if (p.window[0].in * p.window[0].out * p.window[0].taps != 1 || p.window[0].pad != 0 || !fits(p.window[1]) ||
        !fits(p.window[2])) {
      return decline("the window is {}; it must be 3x3, with stride 1 and no dilation", to_string(p.window));
    }
    const Isa isa = isa_of(device);
    if (p.weights.any) p.weights = Panels::packed_layout(p, isa);
    p.settle_layouts();

    std::vector<Offer<Plan>> offers;
    for (const int64_t outputs : {4, 6}) {
      const Tiling t = choose_tiling(p, outputs, device);
      const int64_t width = Panels::width(p, isa);
      const int64_t input_pitch = spread(t.tiles * t.channels);
      const int64_t filter_pitch = spread(t.channels * width);
      const int64_t sum_pitch = spread(t.tiles * width);
      ScratchLedger ledger;
      const Plan plan{t,
                      input_pitch,
                      filter_pitch,
                      sum_pitch,
                      t.workers.book(ledger, t.chunks * t.positions() * input_pitch),
                      t.workers.book(ledger, t.positions() * filter_pitch),
                      t.workers.book(ledger, t.positions() * sum_pitch),
                      t.workers.book(ledger, std::max({t.positions() * t.chunks * t.channels, 9 * t.channels * width,
                                                       outputs * outputs * width}))};
      offers.push_back(
          {.plan = plan, .us = t.us, .scratch = ledger, .variant = fmt::format("f{}:{}", outputs, name_of(isa))});
    }
    return offers;
  }

  ConvWinograd(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        t_(plan_.tiling),
        lanes_(lanes_of(isa_of(device.info()))),
        kernels_(kernels_for(device)),
        transforms_(t_.outputs == 4 ? kernels_.winograd4 : kernels_.winograd6),
        src_(p.src, pixels_by_channels()),
        in_place_(reads_in_place(p, isa_of(device.info()))),
        zeros_(t_.chunks * t_.channels),
        panels_(p, isa_of(device.info())),
        filters_in_place_(panels_.in_place() && p.weights.stride(4) == 3 * p.weights.stride(5)),
        epilogue_(p, pixels_by_channels(), kernels_,
                  p.group_oc() % lanes_ == 0 ? TileEpilogue::Fusing::from_bias : TileEpilogue::Fusing::nothing) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const FusedEpilogue fused = epilogue_.fused(args);
    t_.workers.run([&](int64_t index, int worker) {
      const int64_t first = index / t_.column_blocks % t_.tile_blocks * t_.tiles;
      const Task task{args, worker, index / t_.column_blocks / t_.tile_blocks, first,
                      std::min(t_.tiles, p_.batch() * t_.down * t_.across - first)};
      const int64_t begin = index % t_.column_blocks * t_.columns;
      const int64_t end = std::min(begin + t_.columns, p_.group_oc());
      for (int64_t tile = 0; tile < task.tiles; ++tile) transform_input(task, tile);
      for (int64_t column = begin; column < end; column += panels_.width()) {
        for (int64_t chunk = 0; chunk < t_.chunks; ++chunk) multiply(task, column, chunk);
        for (int64_t tile = 0; tile < task.tiles; ++tile) transform_output(task, tile, column, fused);
      }
    });
    epilogue_.clear_padding(args);
  }

 private:
  struct Task {
    const Args& args;
    int worker;
    int64_t group;
    int64_t first_tile;
    int64_t tiles;

    float* operator[](const Workers::Share& share) const { return share.of(args, worker); }
  };
  // This is the position of a tile's top left output.
  struct Place {
    int64_t image, y, x;
  };
  Place place_of(int64_t tile) const {
    return {tile / t_.across / t_.down, tile / t_.across % t_.down * t_.outputs, tile % t_.across * t_.outputs};
  }
  int64_t channels_in(int64_t chunk) const { return std::min(t_.channels, p_.group_ic() - chunk * t_.channels); }

  void transform_input(const Task& task, int64_t tile) const {
    const auto& [d, h, w] = p_.window.axes;
    const Place place = place_of(task.first_tile + tile);
    const Buffer src = task.args[ANYDNN_ARG_SRC];
    const int64_t channel = task.group * p_.group_ic();
    const int64_t left = place.x - w.pad;
    const int64_t begin = std::max<int64_t>(-left, 0);
    const int64_t end = std::min(w.in - left, t_.edge());
    const float* pixels[kLargestEdge * kLargestEdge];
    std::fill_n(pixels, t_.positions(), zeros_.data());
    for (int64_t i = 0; i < t_.edge() && begin < end; ++i) {
      const int64_t y = place.y - h.pad + i;
      if (y < 0 || y >= h.in) continue;
      const int64_t first = (place.image * h.in + y) * w.in + left + begin;
      Floats line{task[plan_.stage] + i * t_.edge() * std::ssize(zeros_), std::ssize(zeros_), end - begin,
                  p_.group_ic()};
      if (in_place_) {
        line = {src.as<float>() + src_.offset(first, channel), src_.rows.stride(), line.rows, line.columns};
      } else {
        src_.load(kernels_, src, first, channel, line);
      }
      for (int64_t j = begin; j < end; ++j) pixels[i * t_.edge() + j] = line.row(j - begin);
    }
    for (int64_t chunk = 0; chunk < t_.chunks; ++chunk) {
      transforms_.input(pixels, chunk * t_.channels, round_up(channels_in(chunk), lanes_),
                        task[plan_.inputs] + chunk * t_.positions() * plan_.input_pitch + tile * t_.channels,
                        plan_.input_pitch);
    }
  }

  const float* find_weights(const Task& task, int64_t column, int64_t chunk) const {
    return reinterpret_cast<const float*>(
        panels_.find(task.args[ANYDNN_ARG_WEIGHTS], task.group, column, chunk * t_.channels));
  }

  void transform_filters(const Task& task, int64_t column, int64_t chunk) const {
    const int64_t first = chunk * t_.channels;
    const int64_t floats = channels_in(chunk) * panels_.width();
    if (filters_in_place_) {
      return transforms_.filter(find_weights(task, column, chunk), p_.weights.stride(5), floats, task[plan_.filters],
                                plan_.filter_pitch);
    }
    for (int64_t tap = 0; tap < 9; ++tap) {
      panels_.copy(task.args, task.group, column, tap * p_.group_ic() + first, channels_in(chunk),
                   task[plan_.stage] + tap * floats);
    }
    transforms_.filter(task[plan_.stage], floats, floats, task[plan_.filters], plan_.filter_pitch);
  }

  const float* next_weights(const Task& task, int64_t column, int64_t chunk) const {
    if (!filters_in_place_) return nullptr;
    if (chunk + 1 < t_.chunks) return find_weights(task, column, chunk + 1);
    column += panels_.width();
    return column < p_.group_oc() ? find_weights(task, column, 0) : nullptr;
  }

  void multiply(const Task& task, int64_t column, int64_t chunk) const {
    transform_filters(task, column, chunk);
    const float* rows[kMostTiles];
    for (int64_t tile = 0; tile < task.tiles; ++tile) rows[tile] = task[plan_.inputs] + tile * t_.channels;
    const int64_t width = panels_.width();
    const float* next = next_weights(task, column, chunk);
    MicrokernelArgs product{.a = rows,
                            .a_offset = chunk * t_.positions() * plan_.input_pitch,
                            .rows = task.tiles,
                            .size_k = channels_in(chunk),
                            .b = task[plan_.filters],
                            .b_stride = width,
                            .vectors = div_up(std::min(width, p_.group_oc() - column), lanes_),
                            .from_stride = width,
                            .to = task[plan_.sums],
                            .to_stride = width};
    for (int64_t position = 0; position < t_.positions(); ++position) {
      product.from = chunk > 0 ? product.to : nullptr;
      // Meanwhile the next weights are fetched, a quarter of a tap at each position.
      const int64_t quarter = t_.channels * width / 4;
      product.next = next != nullptr && position < 9 * 4
                         ? Prefetch{next + position / 4 * p_.weights.stride(5) + position % 4 * quarter, 4 * quarter}
                         : Prefetch();
      kernels_.multiply_floats(product);
      product.a_offset += plan_.input_pitch;
      product.b += plan_.filter_pitch;
      product.to += plan_.sum_pitch;
    }
  }

  void transform_output(const Task& task, int64_t tile, int64_t column, const FusedEpilogue& fused) const {
    const auto& [d, h, w] = p_.window.axes;
    const Place place = place_of(task.first_tile + tile);
    const int64_t height = std::min(t_.outputs, h.out - place.y);
    const int64_t length = std::min(t_.outputs, w.out - place.x);
    const int64_t pixel = (place.image * h.out + place.y) * w.out + place.x;
    const int64_t channel = task.group * p_.group_oc() + column;
    const int64_t width = panels_.width();
    const int64_t columns = std::min(width, p_.group_oc() - column);
    const float* sums = task[plan_.sums] + tile * width;
    if (epilogue_.is_bypassed()) {
      const MatrixView& dst = epilogue_.dst();
      const int64_t offset = dst.offset(pixel, channel);
      return transforms_.output(sums, plan_.sum_pitch, columns, fused.shifted(offset, channel),
                                task.args[ANYDNN_ARG_DST].as<float>() + offset, w.out * dst.rows.stride(),
                                dst.rows.stride(), height, length);
    }
    float* results = task[plan_.stage];
    transforms_.output(sums, plan_.sum_pitch, round_up(columns, lanes_), fused.shifted(0, channel), results,
                       length * width, width, height, length);
    for (int64_t y = 0; y < height; ++y) {
      epilogue_.finish(task.args, {results + y * length * width, width, length, columns}, pixel + y * w.out, channel);
    }
  }

  const Problem& p_;
  const Plan plan_;
  const Tiling& t_;
  const int64_t lanes_;
  const Kernels& kernels_;
  const WinogradKernels& transforms_;
  const MatrixView src_;
  const bool in_place_;
  const std::vector<float> zeros_;
  const Panels panels_;
  const bool filters_in_place_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation conv_winograd() { return describe<ConvWinograd>("winograd", algorithm::convolution_winograd); }

}  // namespace anydnn::impl::cpu
