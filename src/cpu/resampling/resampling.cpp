// Resampling, one axis after the other. A task takes some lines of dst and a block of channels. For each it blends the
// lines of src that lie around it, and then the pixels of the result. The backward pass does the same with transposed
// weights.
#include <numeric>
#include <span>

#include "common/problems/image_filters.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

// Along one axis, each index of dst is a weighted sum of a run of src's indices.
struct Run {
  int64_t first = 0;
  std::vector<float> weights;
  bool operator==(const Run&) const = default;
};

std::vector<Run> runs_along(const ResamplingProblem& p, int axis) {
  std::vector<Run> runs(p.dst.size(axis));
  for (int64_t output = 0; output < p.outputs_along(axis); ++output) {
    const ResamplingProblem::Taps taps = p.taps_of(axis, output);
    for (const auto& [input, weight] : {std::pair(taps.low, 1 - taps.share), std::pair(taps.high, taps.share)}) {
      if (weight == 0) continue;
      Run& run = runs[p.is_backward() ? input : output];
      if (run.weights.empty()) run.first = p.is_backward() ? output : input;
      run.weights.push_back(static_cast<float>(weight));
    }
  }
  return runs;
}

// The runs of the forward pass have one or two weights.
Interpolation::Taps taps_of(const Run& run) {
  return {run.first, std::ssize(run.weights), {run.weights.front(), run.weights.back()}};
}

// Returns the runs as `terms` spreads for each vector of results, or nothing if a vector's inputs lie too far apart.
// They never do where the forward pass enlarges.
std::vector<Spread> spreads_of(std::span<const Run> runs, size_t terms, size_t lanes) {
  std::vector<Spread> spreads;
  for (size_t start = 0; start < runs.size(); start += lanes) {
    for (size_t term = 0; term < terms; ++term) {
      Spread& spread = spreads.emplace_back(Spread{runs[start].first + static_cast<int64_t>(term), {}, {}});
      for (size_t lane = 0; lane < std::min(lanes, runs.size() - start); ++lane) {
        const Run& run = runs[start + lane];
        const int64_t distance = run.first - runs[start].first;
        if (run.weights.empty() || run.weights.size() > terms || std::cmp_greater_equal(distance, lanes)) return {};
        spread.lanes[lane] = static_cast<int32_t>(distance);
        spread.weights[lane] = term < run.weights.size() ? run.weights[term] : 0;
      }
    }
  }
  return spreads;
}

class Resampling {
 public:
  using Problem = ResamplingProblem;
  struct Plan {
    // In nchw the planes are taken one by one. Otherwise a pixel is a vector of channels.
    bool is_planar;
    int64_t block, blocks;
    int64_t band, bands;  // A task takes this many lines of dst.
    Workers workers = {};
    Workers::Share lines = {}, pointers = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    constexpr int64_t kMostChannels = 512;
    constexpr int64_t kTaskFloats = 4096;
    const bool is_planar = p.dst.is_plain() && p.dst.stride(4) == 1 && p.dst.size(4) >= 4;
    const int64_t block = is_planar ? 1 : std::min(round_up(p.dst.size(1), kMostLanes), kMostChannels);
    const int64_t band = std::min(div_up(kTaskFloats, block * p.dst.size(4)), p.dst.size(3));
    Plan plan{is_planar, block, div_up(p.dst.size(1), block), band, div_up(p.dst.size(3), band)};
    plan.workers = Workers(device, p.dst.size(0) * plan.blocks * p.dst.size(2) * plan.bands);
    ScratchLedger ledger;
    plan.lines = plan.workers.book(ledger, 2 * line_floats(p.src, block) + band * line_floats(p.dst, block));
    plan.pointers = plan.workers.book<const float*>(ledger, is_planar ? 0 : p.src.size(4));
    const double cycles =
        6. * static_cast<double>(band * block * (p.src.size(4) + p.dst.size(4))) / lanes_of(isa_of(device));
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, estimate_us(device, plan.workers, cycles), p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  Resampling(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.src, axes()),
        epilogue_(p, axes(), kernels_),
        depths_(runs_along(p, 2)),
        heights_(runs_along(p, 3)),
        widths_(runs_along(p, 4)),
        terms_(p.alg == algorithm::resampling_linear ? 2 : 1),
        spreads_(plan.is_planar ? spreads_of(widths_, terms_, lanes_of(kernels_.isa)) : std::vector<Spread>()) {
    // With at most four terms, a pass that only blends lines would leave the memory idle for longer than it saves.
    if (!plan.is_planar && !p.is_backward() && p.src.size(2) == 1)
      std::ranges::transform(widths_, std::back_inserter(pixel_taps_), taps_of);
  }

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t first_line = task % plan_.bands * plan_.band;
      const int64_t depth = task / plan_.bands % p_.dst.size(2);
      const int64_t column = task / plan_.bands / p_.dst.size(2);
      const Place place{column / plan_.blocks, column % plan_.blocks * plan_.block};
      float* room = plan_.lines.of(args, worker);
      const Lines lines{args[ANYDNN_ARG_SRC], place, pixels_in(room, p_.src, place),
                        pixels_in(room + line_floats(p_.src, plan_.block), p_.src, place)};

      Floats results = pixels_in(room + 2 * line_floats(p_.src, plan_.block), p_.dst, place);
      const int64_t line_rows = results.rows;
      const int64_t count = std::min(plan_.band, p_.dst.size(3) - first_line);
      results.rows *= count;
      const auto [row, first_column] = corner(p_.dst, place, depth, first_line);
      results = epilogue_.place(args, results, row, first_column);
      for (int64_t i = 0; i < count; ++i) {
        const Floats to{results.row(i * line_rows), results.stride, line_rows, results.columns};
        if (!pixel_taps_.empty()) {
          interpolate(lines, heights_[first_line + i], to);
        } else if (i > 0 && heights_[first_line + i] == heights_[first_line + i - 1]) {
          // Neighbouring lines of an enlarged image are often the same.
          for (int64_t r = 0; r < to.rows; ++r) std::copy_n(to.row(r - line_rows), to.columns, to.row(r));
        } else {
          const Floats line = blend_lines(lines, depths_[depth], heights_[first_line + i]);
          blend_pixels(line, plan_.pointers.of<const float*>(args, worker), to);
        }
      }
      epilogue_.finish(args, results, row, first_column);
    });
    epilogue_.clear_padding(args);
  }

 private:
  struct Place {
    int64_t image, channel;
  };
  // These are a task's lines of src, and its room for two of them.
  struct Lines {
    Buffer buffer;
    Place place;
    Floats sum, spare;
  };

  // There is room for a vector that starts past the last pixel.
  static int64_t line_floats(const Tensor& tensor, int64_t block) {
    return round_up(tensor.size(4) * block, kMostLanes) + kMostLanes;
  }
  MatrixAxes axes() const { return plan_.is_planar ? MatrixAxes{{0, 1, 2, 3}, {4}} : pixels_by_channels(); }

  // Returns one line of a tensor in working memory.
  Floats pixels_in(float* room, const Tensor& tensor, const Place& place) const {
    if (plan_.is_planar) return {room, line_floats(tensor, 1), 1, tensor.size(4)};
    return {room, plan_.block, tensor.size(4), std::min(plan_.block, tensor.size(1) - place.channel)};
  }

  // Returns the row and the column at which a line starts.
  std::pair<int64_t, int64_t> corner(const Tensor& t, const Place& place, int64_t depth, int64_t height) const {
    const int64_t outer = plan_.is_planar ? place.image * t.size(1) + place.channel : place.image;
    const int64_t line = (outer * t.size(2) + depth) * t.size(3) + height;
    return plan_.is_planar ? std::pair(line, int64_t{0}) : std::pair(line * t.size(4), place.channel);
  }

  // Returns a line of src where it lies, if it is laid out like `room` there, and otherwise loads it into that.
  const float* fetch(const Lines& lines, int64_t depth, int64_t height, const Floats& room) const {
    const auto [row, column] = corner(p_.src, lines.place, depth, height);
    const std::optional<Floats> there = src_.in_place(lines.buffer, row, column, room.rows, room.columns);
    if (there && (plan_.is_planar || (there->stride == room.stride && room.stride == room.columns))) return there->data;
    src_.load(kernels_, lines.buffer, row, column, room);
    return room.data;
  }

  Floats blend_lines(const Lines& lines, const Run& depths, const Run& heights) const {
    Floats line = lines.sum;
    const int64_t floats = (line.rows - 1) * line.stride + line.columns;
    std::array<const float*, 2> terms{};
    std::array<float, 2> weights{};
    int64_t count = 0;
    for (int64_t d = 0; d < std::ssize(depths.weights); ++d) {
      for (int64_t h = 0; h < std::ssize(heights.weights); ++h) {
        if (count == 2) {
          kernels_.blend(terms.data(), weights.data(), 2, floats, line.data);
          terms[0] = line.data;
          weights[0] = 1;
          count = 1;
        }
        terms[count] = fetch(lines, depths.first + d, heights.first + h, count == 0 ? lines.sum : lines.spare);
        weights[count++] = depths.weights[d] * heights.weights[h];
      }
    }
    // Spreads read past the end of their line, so it must be ours.
    if (count == 1 && weights[0] == 1 && spreads_.empty()) {
      line.data = const_cast<float*>(terms[0]);
    } else {
      kernels_.blend(terms.data(), weights.data(), count, floats, line.data);
    }
    return line;
  }

  void interpolate(const Lines& lines, const Run& heights, const Floats& to) const {
    Interpolation line{{}, lines.sum.stride, taps_of(heights), pixel_taps_.data(), to};
    for (int64_t h = 0; h < line.of_lines.count; ++h)
      line.lines[h] = fetch(lines, 0, heights.first + h, h == 0 ? lines.sum : lines.spare);
    kernels_.interpolate(line);
  }

  void blend_pixels(const Floats& line, const float** pixels, const Floats& to) const {
    if (!spreads_.empty())
      return kernels_.spread(line.data, spreads_.data(), terms_, std::ssize(spreads_) / terms_, to.data);
    for (int64_t w = 0; w < line.rows && !plan_.is_planar; ++w) pixels[w] = line.row(w);
    for (int64_t w = 0; w < std::ssize(widths_); ++w) {
      const Run& run = widths_[w];
      if (plan_.is_planar) {
        to.data[w] = std::inner_product(run.weights.begin(), run.weights.end(), line.data + run.first, 0.F);
      } else {
        kernels_.blend(pixels + run.first, run.weights.data(), std::ssize(run.weights), line.columns, to.row(w));
      }
    }
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
  const std::vector<Run> depths_, heights_, widths_;
  const int64_t terms_;
  const std::vector<Spread> spreads_;
  std::vector<Interpolation::Taps> pixel_taps_;  // It is empty unless both axes are blended at once.
};

}  // namespace

Implementation resampling() { return describe<Resampling>("resampling"); }

}  // namespace anydnn::impl::cpu
