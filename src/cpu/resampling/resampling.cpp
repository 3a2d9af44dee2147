// Resampling, one axis after the other. A task takes a line of dst and a block of channels. It blends the lines of src
// that lie around it, and then the pixels of that line. The backward pass does the same with transposed weights.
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
};

std::vector<Run> runs_along(const ResamplingProblem& p, int axis) {
  std::vector<Run> runs(p.dst.size(axis));
  for (int64_t output = 0; output < p.outputs(axis); ++output) {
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
    constexpr int64_t kMostChannels = 128;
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
        widths_(runs_along(p, 4)) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t first_line = task % plan_.bands * plan_.band;
      const int64_t depth = task / plan_.bands % p_.dst.size(2);
      const int64_t column = task / plan_.bands / p_.dst.size(2);
      const Place place{column / plan_.blocks, column % plan_.blocks * plan_.block};
      float* room = plan_.lines.of(args, worker);
      const Floats line = pixels_in(room, p_.src, place);
      const Floats spare = pixels_in(room + line_floats(p_.src, plan_.block), p_.src, place);
      const float** pixels = plan_.pointers.of<const float*>(args, worker);
      for (int64_t w = 0; w < line.rows && !plan_.is_planar; ++w) pixels[w] = line.row(w);

      Floats results = pixels_in(room + 2 * line_floats(p_.src, plan_.block), p_.dst, place);
      const int64_t lines = std::min(plan_.band, p_.dst.size(3) - first_line);
      for (int64_t i = 0; i < lines; ++i) {
        const Run& own = heights_[first_line + i];
        float* to = results.row(i * results.rows);
        // Neighbouring lines of an enlarged image are often the same.
        if (const Run* before = i > 0 ? &own - 1 : nullptr;
            before != nullptr && before->first == own.first && before->weights == own.weights) {
          std::copy(results.row((i - 1) * results.rows), to, to);
          continue;
        }
        blend_lines(args, place, depths_[depth], own, line, spare);
        blend_pixels(line, pixels, to);
      }
      results.rows *= lines;
      const auto [row, first_column] = corner(p_.dst, place, depth, first_line);
      epilogue_.finish(args, results, row, first_column);
    });
    epilogue_.clear_padding(args);
  }

 private:
  struct Place {
    int64_t image, channel;
  };

  static int64_t line_floats(const Tensor& tensor, int64_t block) {
    return round_up(tensor.size(4) * block, kMostLanes);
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

  void blend_lines(const Args& args, const Place& place, const Run& depths, const Run& heights, const Floats& line,
                   const Floats& spare) const {
    const int64_t floats = line.rows * line.stride;
    const int64_t count = std::ssize(depths.weights) * std::ssize(heights.weights);
    if (count == 0) std::fill_n(line.data, floats, 0.F);
    float pending = 1;  // The first line is multiplied by its weight only when the second is added.
    for (int64_t n = 0; n < count; ++n) {
      const auto [d, h] = std::div(n, std::ssize(heights.weights));
      const auto [row, column] = corner(p_.src, place, depths.first + d, heights.first + h);
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, column, n == 0 ? line : spare);
      const float weight = depths.weights[d] * heights.weights[h];
      const float* both[] = {line.data, spare.data};
      const float weights[] = {n == 0 ? weight : pending, weight};
      if (n > 0 || (count == 1 && weight != 1)) kernels_.blend(both, weights, n == 0 ? 1 : 2, floats, line.data);
      pending = n == 0 ? weight : 1;
    }
  }

  void blend_pixels(const Floats& line, const float* const* pixels, float* to) const {
    for (const Run& run : widths_) {
      if (plan_.is_planar) {
        float sum = 0;
        for (size_t i = 0; i < run.weights.size(); ++i) sum += run.weights[i] * line.data[run.first + i];
        *to = sum;
      } else {
        kernels_.blend(pixels + run.first, run.weights.data(), std::ssize(run.weights), line.columns, to);
      }
      to += plan_.block;
    }
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
  const std::vector<Run> depths_, heights_, widths_;
};

}  // namespace

Implementation resampling() { return describe<Resampling>("resampling"); }

}  // namespace anydnn::impl::cpu
