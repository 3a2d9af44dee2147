// Pooling and its gradient, with a channel in each lane.
#include "common/problems/pooling.hpp"

#include "cpu/runtime/cost.hpp"
#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {
namespace {

std::optional<Decline> decline_pooling(const Problem& p, const Window& window) {
  constexpr int64_t kMostTaps = 1 << 24;  // The number of a winning tap is held in a float.
  if (p.src.type == DataType::s32) return decline("src is s32, which has more digits than f32");
  if (window.taps() > kMostTaps) return decline("the window has {} taps; the limit is {}", window.taps(), kMostTaps);
  return {};
}

class Pooling {
 public:
  using Problem = PoolingProblem;
  using Plan = SlidingWindow::Plan;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_pooling(p, p.window)) return *declined;
    p.settle_layouts();
    Answer<Plan> answer = SlidingWindow::plan(p, p.window, false, device);
    // A task first fetches its lines and then reduces them, so the two times add up.
    for (Offer<Plan>& offer : answer.offers) offer.us += p.argument_bytes() / device.bandwidth;
    return answer;
  }

  Pooling(const Problem& p, const Plan& plan, Device& device)
      : sliding_(p, p.window, plan, bool{p.workspace()}, device),
        job_{.reduction = p.alg == algorithm::pooling_max ? Windows::Reduction::maximum : Windows::Reduction::mean,
             .counts_padding = p.alg == algorithm::pooling_avg_include_padding},
        workspace_padding_(p.workspace()) {
    if (!p.workspace()) return;
    workspace_ = MatrixView(p.workspace(), pixels_by_channels());
    job_.reduction = Windows::Reduction::maximum_and_argmax;
    job_.workspace = &workspace_;
  }

  void run(const Args& args, Queue& /*queue*/) const {
    sliding_.run(args, [&](const SlidingWindow::Task& /*task*/) { return job_; });
    if (job_.workspace != nullptr) workspace_padding_.clear(args[ANYDNN_ARG_WORKSPACE]);
  }

 private:
  const SlidingWindow sliding_;
  SlidingWindow::Job job_;
  MatrixView workspace_;
  const Padding workspace_padding_;
};

// A piece is a span of a line of dst by a block of channels. Each line of windows that covers it is added to it, tap by
// tap, so no two tasks write to one place.
class PoolingBackward {
  static constexpr int64_t kMostPixels = 128;

 public:
  using Problem = PoolingBackwardProblem;
  struct Plan {
    int64_t span, channels;  // These are the sizes of a piece.
    int64_t readers;         // At most this many windows of a line cover a piece.
    int64_t pieces, task_pieces;
    Workers workers;
    Workers::Share sums = {}, gradients = {}, argmax = {}, shares = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_pooling(p, p.window)) return *declined;
    p.settle_layouts();
    if (auto declined = decline_deep_overlap(p.window)) return *declined;
    const auto& [d, h, w] = p.window.axes;
    const int64_t span = div_up(w.in, div_up(w.in, kMostPixels));
    const int64_t channels = round_up(std::min(p.dst.size(1), div_up(4096, span)), kMostLanes);
    const int64_t readers = std::min(w.out, (span + w.extent()) / w.stride + 1);
    const int64_t pieces = p.dst.size(0) * d.in * h.in * div_up(w.in, span) * div_up(p.dst.size(1), channels);
    const double covers = static_cast<double>(p.window.taps() * p.window.out_pixels()) / p.window.in_pixels();
    const double cycles = 300 + (4 + 3 * covers) * span * channels / lanes_of(isa_of(device));
    const auto task_pieces = std::clamp<int64_t>(std::lround(20e3 / cycles), 1, pieces);
    Plan plan{span, channels, readers, pieces, task_pieces, Workers(device, div_up(pieces, task_pieces))};
    ScratchLedger ledger;
    plan.sums = plan.workers.book(ledger, span * channels);
    plan.gradients = plan.workers.book(ledger, readers * channels);
    plan.argmax = plan.workers.book(ledger, p.workspace ? readers * channels : 0);
    plan.shares = plan.workers.book(ledger, p.workspace ? 0 : readers);
    const double us = roofline_us(device, estimate_us(device, plan.workers, cycles * task_pieces), p.argument_bytes());
    return Offer<Plan>{.plan = plan, .us = us, .scratch = ledger, .variant = name_of(isa_of(device))};
  }

  PoolingBackward(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.src, pixels_by_channels()),
        workspace_(p.workspace, pixels_by_channels()),
        epilogue_(p, pixels_by_channels(), kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t first = task * plan_.task_pieces;
      for (int64_t i = first; i < std::min(first + plan_.task_pieces, plan_.pieces); ++i) run_piece(args, i, worker);
    });
    epilogue_.clear_padding(args);
  }

 private:
  void run_piece(const Args& args, int64_t index, int worker) const {
    const auto& [d, h, w] = p_.window.axes;
    const int64_t blocks = div_up(p_.dst.size(1), plan_.channels);
    const int64_t channel = index % blocks * plan_.channels;
    const int64_t x = index / blocks % div_up(w.in, plan_.span) * plan_.span;
    const int64_t line = index / blocks / div_up(w.in, plan_.span);
    const Floats sums{plan_.sums.of(args, worker), plan_.channels, std::min(plan_.span, w.in - x),
                      std::min(plan_.channels, p_.dst.size(1) - channel)};
    std::fill_n(sums.data, sums.rows * sums.stride, 0.F);
    const int64_t image_start = line / h.in / d.in * p_.window.out_pixels();
    for_each_cover(p_.window, line / h.in % d.in, line % h.in, [&](const Cover& cover) {
      add_line(args, worker, {sums, x, channel}, image_start + cover.first_window, cover.first_tap, cover.lines_inside);
    });
    epilogue_.finish(args, sums, line * w.in + x, channel);
  }

  struct Piece {
    Floats sums;
    int64_t x, channel;
  };

  // Adds the windows of the line that starts at `pixel`. They cover `lines` lines, and this one from their tap `tap`
  // on.
  void add_line(const Args& args, int worker, const Piece& piece, int64_t pixel, int64_t tap, int64_t lines) const {
    const WindowAxis& w = p_.window[2];
    const auto& [sums, x, channel] = piece;
    const auto [first, end] = readers_of(w, x, x + sums.rows - 1, w.extent() - 1);
    if (first >= end) return;
    const Floats gradients{plan_.gradients.of(args, worker), sums.stride, end - first, sums.columns};
    const Floats argmax{plan_.argmax.of(args, worker), sums.stride, end - first, sums.columns};
    src_.load(kernels_, args[ANYDNN_ARG_SRC], pixel + first, channel, gradients);
    if (workspace_) {
      workspace_.load(kernels_, args[ANYDNN_ARG_WORKSPACE], pixel + first, channel, argmax);
    } else {
      float* shares = plan_.shares.of(args, worker);
      const bool counts_padding = p_.alg == algorithm::pooling_avg_include_padding;
      for (int64_t o = first; o < end; ++o) {
        shares[o - first] = 1 / static_cast<float>(counts_padding ? p_.window.taps() : lines * Taps(w, o).count());
      }
      kernels_.rescale(gradients, {}, {.by_row = true, .gains = shares});
    }
    // A long window has few taps that can reach the piece.
    const int64_t first_tap = std::max<int64_t>(x + w.pad - (end - 1) * w.stride, 0) / w.step;
    const int64_t end_tap = std::min((x + sums.rows - 1 + w.pad - first * w.stride) / w.step + 1, w.taps);
    for (int64_t t = first_tap; t < end_tap; ++t) {
      const auto [from, to] = readers_of(w, x - t * w.step, x + sums.rows - 1 - t * w.step, 0);
      if (from >= to) continue;
      const Floats reached{sums.row(from * w.stride - w.pad + t * w.step - x), w.stride * sums.stride, to - from,
                           sums.columns};
      const auto part = [&, row = from - first](const Floats& all) { return Floats{all.row(row), all.stride, 0, 0}; };
      if (workspace_) {
        kernels_.add_where(reached, part(gradients), part(argmax), static_cast<float>(tap + t));
      } else {
        kernels_.combine(algorithm::binary_add, reached, part(gradients));
      }
    }
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, workspace_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation pooling() { return describe<Pooling>("pooling"); }
Implementation pooling_backward() { return describe<PoolingBackward>("pooling"); }

}  // namespace anydnn::impl::cpu
