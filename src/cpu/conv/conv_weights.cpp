// The gradient of a convolution's weights, as the product of diff_dst transposed and the patches.
//
// A task is a block of output channels by a chunk of the patches' columns, over a slice of the pixels. It stages both
// factors for some pixels at a time. Depthwise, a task is the SlidingWindow's, and has a channel in each lane.
#include "common/problems/conv_backward.hpp"
#include "cpu/gemm/patches.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/long_sums.hpp"
#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {
namespace {

ConvProblem forward_pass(const ConvBackwardWeightsProblem& p) {
  ConvProblem forward;
  forward.src = p.src;
  forward.weights = p.dst;
  forward.dst = p.diff_dst;
  forward.window = p.window;
  return forward;
}

std::optional<Decline> decline_gradient(const ConvBackwardWeightsProblem& p) {
  if (p.pixels() == 0) return decline("the batch is empty");
  return {};
}

// These are the sums of each slice of the pixels, as matrices in the scratchpad. They are joined in order.
struct Slices {
  Slices() = default;
  Slices(int64_t slices, int64_t height, int64_t width, const DeviceInfo& device, ScratchLedger& ledger)
      : count(slices),
        rows(height),
        columns(width),
        pitch(round_up(width, kMostLanes)),
        slot(ledger.book<float>(checked_size(count, rows * pitch, 0, "the scratchpad"))),
        task_rows(div_up(16 << 10, count * pitch)),
        workers(device, div_up(rows, task_rows)) {}

  float* row(const Args& args, int64_t slice, int64_t index) const {
    return args[slot].as<float>() + (slice * rows + index) * pitch;
  }
  void join(const Args& args, const Kernels& kernels, const TileEpilogue& epilogue) const {
    workers.run([&](int64_t task, int /*worker*/) {
      const int64_t first = task * task_rows;
      const auto part = [&](int64_t slice) {
        return Floats{row(args, slice, first), pitch, std::min(task_rows, rows - first), columns};
      };
      // The slices are added in pairs, then in pairs of pairs, and so on, which keeps every chain of additions short.
      for (int64_t step = 1; step < count; step *= 2) {
        for (int64_t slice = 0; slice + step < count; slice += 2 * step)
          kernels.combine(algorithm::binary_add, part(slice), part(slice + step));
      }
      epilogue.finish(args, part(0), first, 0);
    });
  }

  int64_t count = 1, rows = 0, columns = 0, pitch = 0;
  Slot slot;
  int64_t task_rows = 1;
  Workers workers;
};

class ConvWeights {
  static constexpr int64_t kMostPixels = 128;
  static constexpr int64_t kMostRows = 256;
  struct Blocking {
    KBlocking k_blocking;
    int64_t rows, row_blocks;
    int64_t pixels, pixel_blocks;
    int64_t slices;
    Workers workers;
    double us;
  };

 public:
  using Problem = ConvBackwardWeightsProblem;
  struct Plan {
    Blocking blocking;
    Patches::Plan patches;
    Workers::Share gradients, sums, totals;
    Slices slices = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_gradient(p)) return *declined;
    if (auto declined = decline_pixel_blocks(p.src)) return *declined;
    p.settle_layouts();
    const ConvProblem forward = forward_pass(p);
    const Blocking b = choose_blocking(forward, device);
    ScratchLedger ledger;
    Plan plan{
        b, Patches::Plan(forward, b.k_blocking, b.pixels, true, b.workers, ledger),
        b.workers.book(ledger, spread(b.rows) * spread(b.pixels)),
        b.workers.book(ledger, b.rows * spread(b.k_blocking.chunk_words())),
        b.workers.book(ledger, LongSums::room(p.pixels() / b.slices, b.rows * spread(b.k_blocking.chunk_words())))};
    if (b.slices > 1) plan.slices = Slices(b.slices, p.groups() * p.group_oc(), b.k_blocking.words(), device, ledger);
    return Offer<Plan>{.plan = plan, .us = b.us, .scratch = ledger, .variant = name_of(isa_of(device))};
  }

  ConvWeights(const Problem& p, const Plan& plan, Device& device)
      : forward_(forward_pass(p)),
        plan_(plan),
        has_channels_inside_(MatrixView(p.diff_dst, pixels_by_channels()).columns.is_contiguous()),
        kernels_(kernels_for(device)),
        patches_(forward_, plan.blocking.k_blocking, plan.patches, kernels_),
        gradients_(p.diff_dst,
                   has_channels_inside_ ? pixels_by_channels() : MatrixAxes{{1}, pixels_by_channels().rows}),
        epilogue_(p, {{0, 1}, {3, 4, 5, 2}}, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.blocking.workers.run([&](int64_t task, int worker) { run_task(args, task, worker); });
    if (plan_.slices.count > 1) plan_.slices.join(args, kernels_, epilogue_);
    epilogue_.clear_padding(args);
  }

 private:
  // Large blocks stage less, so where there are few the pixels are shared out too.
  static Blocking choose_blocking(const ConvProblem& p, const DeviceInfo& device) {
    const Isa isa = isa_of(device);
    const double lanes = lanes_of(isa);
    const int64_t pixel_blocks = div_up(p.pixels(), kMostPixels);
    const int64_t pixels = div_up(p.pixels(), pixel_blocks);
    Blocking best{KBlocking(p, 1, 1), 0, 0, 0, 0, 0, {}, HUGE_VAL};
    for (const int64_t most_columns : {256, 128, 64}) {
      const KBlocking k_blocking(p, 1, most_columns);
      const int64_t columns = round_up(k_blocking.chunk_words(), lanes_of(isa));
      for (int64_t most_rows = kMostRows; most_rows >= 16; most_rows /= 2) {
        const int64_t rows = div_up(p.group_oc(), div_up(p.group_oc(), most_rows));
        const int64_t row_blocks = div_up(p.group_oc(), rows);
        const int64_t blocks = p.groups() * row_blocks * k_blocking.chunks();
        const double per_pixel = 1.1 * rows * columns / multiply_adds_per_cycle(device) + rows + 4 * columns / lanes;
        for (int64_t slices = 1; slices <= std::min(pixel_blocks, div_up(8 * device.compute_units, blocks)); ++slices) {
          const Workers workers(device, blocks * slices);
          const double storing = (slices > 1 ? 16 : 4) * rows * columns / lanes;
          const double us = estimate_us(device, workers, per_pixel * pixels * div_up(pixel_blocks, slices) + storing);
          if (us < best.us)
            best = {k_blocking, rows, row_blocks, pixels, div_up(p.pixels(), pixels), slices, workers, us};
        }
      }
    }
    return best;
  }

  void run_task(const Args& args, int64_t task, int worker) const {
    const Blocking& b = plan_.blocking;
    const KBlocking::Chunk chunk = b.k_blocking.chunk(task % b.k_blocking.chunks());
    task /= b.k_blocking.chunks();
    const int64_t group = task / b.row_blocks % forward_.groups();
    const int64_t slice = task / b.row_blocks / forward_.groups();
    const int64_t row = task % b.row_blocks * b.rows;
    const int64_t channel = group * forward_.group_oc() + row;
    const Floats sums{plan_.sums.of(args, worker), spread(b.k_blocking.chunk_words()),
                      std::min(b.rows, forward_.group_oc() - row), chunk.strips * chunk.values};
    const int64_t first = slice * b.pixel_blocks / b.slices;
    LongSums long_sums(kernels_, sums, plan_.totals.if_booked(args, worker));
    for (int64_t block = first; block < (slice + 1) * b.pixel_blocks / b.slices; ++block) {
      const int64_t pixel = block * b.pixels;
      const int64_t pixels = std::min(b.pixels, forward_.pixels() - pixel);
      const Floats gradients = stage_gradients(args, worker, channel, sums.rows, pixel, pixels);
      Patches::Block inputs(patches_, args, worker, group, pixel, pixels);
      multiply(gradients, inputs.stage(chunk), sums, block > first,
               {inputs.successor(chunk), gradients_after(args, channel, sums.rows, pixel)});
      long_sums.count(pixels);
    }
    long_sums.finish();
    if (b.slices == 1) return epilogue_.finish(args, sums, channel, chunk.start);
    kernels_.store(sums, {DataType::f32, plan_.slices.row(args, slice, channel) + chunk.start, plan_.slices.pitch, 1});
  }

  // Copies a block of diff_dst without transposing it, so its rows are pixels or channels.
  Floats stage_gradients(const Args& args, int worker, int64_t channel, int64_t channels, int64_t pixel,
                         int64_t pixels) const {
    const auto [rows, columns] = has_channels_inside_ ? std::pair(pixels, channels) : std::pair(channels, pixels);
    const Floats staged{plan_.gradients.of(args, worker), spread(columns), rows, columns};
    gradients_.load(kernels_, args[ANYDNN_ARG_DIFF_DST], has_channels_inside_ ? pixel : channel,
                    has_channels_inside_ ? channel : pixel, staged);
    return staged;
  }

  // Returns the next block of diff_dst, if the task needs most of one stretch of memory.
  Prefetch gradients_after(const Args& args, int64_t channel, int64_t channels, int64_t pixel) const {
    if (!has_channels_inside_ || !gradients_.rows.is_linear() || gradients_.rows.stride() > 2 * channels) return {};
    const int64_t size = size_of(gradients_.type);
    const int64_t bytes = plan_.blocking.pixels * gradients_.rows.stride() * size;
    return {args[ANYDNN_ARG_DIFF_DST].as() + gradients_.offset(pixel, channel) * size + bytes, bytes};
  }

  // Multiplies a block of gradients by its patches. The kernel meanwhile prefetches `coming`, which the next block will
  // stage: the smaller of its two parts during the first panel.
  void multiply(const Floats& gradients, const Floats& patches, const Floats& sums, bool adds,
                std::array<Prefetch, 2> coming) const {
    if (coming[0].bytes > coming[1].bytes) std::swap(coming[0], coming[1]);
    const float* rows[kMostRows];
    for (int64_t r = 0; r < (has_channels_inside_ ? 1 : sums.rows); ++r) rows[r] = gradients.row(r);
    const auto kernel = has_channels_inside_ ? kernels_.multiply_transposed : kernels_.multiply_floats;
    const int64_t lanes = lanes_of(kernels_.isa);
    const int64_t vectors = div_up(sums.columns, lanes);
    const int64_t panels = div_up(vectors, tile_vectors_of(kernels_.isa));
    for (int64_t panel = 0; panel < panels; ++panel) {
      const int64_t first = vectors * panel / panels;
      kernel({.a = rows,
              .a_stride = gradients.stride,
              .rows = sums.rows,
              .size_k = patches.rows,
              .b = patches.data + first * lanes,
              .b_stride = patches.stride,
              .vectors = vectors * (panel + 1) / panels - first,
              .next = panel == 0 ? coming[0] : Prefetch(),
              .later = &coming[1],
              .from = adds ? sums.data + first * lanes : nullptr,
              .from_stride = sums.stride,
              .to = sums.data + first * lanes,
              .to_stride = sums.stride});
    }
  }

  const ConvProblem forward_;
  const Plan plan_;
  const bool has_channels_inside_;  // The channels of diff_dst are neighbours in memory.
  const Kernels& kernels_;
  const Patches patches_;
  const MatrixView gradients_;
  const TileEpilogue epilogue_;
};

class DepthwiseWeights {
 public:
  using Problem = ConvBackwardWeightsProblem;
  struct Plan {
    SlidingWindow::Plan sliding;
    Slices slices;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_wide_groups(p.dst)) return *declined;
    if (auto declined = decline_gradient(p)) return *declined;
    if (p.dst.any) p.dst = groups_innermost(p.dst);
    p.settle_layouts();
    Answer<SlidingWindow::Plan> answer = SlidingWindow::plan(forward_pass(p), p.window, false, device, 1);
    if (answer.offers.empty()) return Decline{answer.reason};
    Offer<SlidingWindow::Plan>& offer = answer.offers[0];
    // Each line, or each tile of it, adds one term to the sums of its band. So a band must not have too many.
    SlidingWindow::Plan& plan = offer.plan;
    const int64_t tallest = kLongestChain / 2 / (plan.by_lines ? div_up(plan.span, kFilterWindows) : 1);
    if (plan.band > tallest) {
      plan.band = tallest;
      plan.bands = div_up(p.pixels() / p.window[2].out, plan.band);
      plan.workers = plan.workers.with_tasks(plan.bands * plan.spans * plan.channel_blocks);
    }
    const Slices slices(offer.plan.bands * offer.plan.spans, p.window.taps(), p.groups(), device, offer.scratch);
    return Offer<Plan>{
        .plan = {offer.plan, slices}, .us = offer.us, .scratch = offer.scratch, .variant = offer.variant};
  }

  DepthwiseWeights(const Problem& p, const Plan& plan, Device& device)
      : forward_(forward_pass(p)),
        slices_(plan.slices),
        kernels_(kernels_for(device)),
        sliding_(forward_, p.window, plan.sliding, false, device),
        epilogue_(p, {{3, 4, 5}, {0}}, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    sliding_.correlate(args, args[ANYDNN_ARG_DIFF_DST], {slices_.row(args, 0, 0), slices_.pitch, slices_.rows, 0});
    slices_.join(args, kernels_, epilogue_);
    epilogue_.clear_padding(args);
  }

 private:
  const ConvProblem forward_;
  const Slices slices_;
  const Kernels& kernels_;
  const SlidingWindow sliding_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation conv_weights() { return describe<ConvWeights>("gemm"); }
Implementation depthwise_weights() { return describe<DepthwiseWeights>("depthwise"); }

}  // namespace anydnn::impl::cpu
